// Where a repository's working trees are. This reads git's files, as running git would slow every command.

import { basename, dirname, join, resolve } from 'node:path';
import { canonical } from '../../protocol/paths.js';
import { isDirectory, listDir, readText, statOf } from '../system/files.js';

/** Inside the main checkout, so that whatever trusts or allows that directory covers these too. */
export const WORKTREES_DIR = '.cs-worktrees';

const firstLine = (file: string) => readText(file)?.split(/\r?\n/)[0];

const isGitDir = (dir: string) => isDirectory(join(dir, 'objects')) && firstLine(join(dir, 'HEAD')) !== undefined;

/** The `.git` of a submodule or a linked worktree is a file that says where the real one is. */
function gitDirOf(root: string): string | undefined {
  const entry = join(root, '.git');
  const stats = statOf(entry);
  if (!stats) return undefined;
  // Git passes over an empty one, such as codex's sandbox makes in the temporary folder.
  if (stats.isDirectory()) return isGitDir(entry) ? entry : undefined;
  const pointer = firstLine(entry);
  return !pointer?.startsWith('gitdir:') ? undefined : canonical(resolve(root, pointer.replace('gitdir:', '').trim()));
}

function coreSetting(gitDir: string, key: 'bare' | 'worktree'): string | undefined {
  const text = ['config.worktree', 'config'].map((name) => readText(join(gitDir, name))).join('\n');
  return text.match(new RegExp(`^\\s*${key}\\s*=\\s*"?(.*?)"?\\s*$`, 'm'))?.[1];
}

/** The folder that people know a repository by. Any path but a git folder's is its own. */
export function projectOf(path: string): string {
  if (!isGitDir(path)) return path;
  const tree = coreSetting(path, 'worktree');
  if (tree) return canonical(resolve(path, tree));
  const hidden = ['.git', '.bare'].includes(basename(path)) || gitDirOf(dirname(path)) === path;
  return hidden ? dirname(path) : path;
}

interface Checkout {
  root: string;
  /** The same for all the worktrees of one repository. */
  project: string;
}

/** The git folder that `--separate-git-dir` makes does not say where its checkout is, but ours lie inside that. */
function projectOfLinked(tree: string, common: string): string {
  const holder = dirname(dirname(tree));
  return isMadeByCs(tree) && gitDirOf(holder) === common ? holder : projectOf(common);
}

/** The innermost checkout around a directory. */
export function checkoutAround(directory: string): Checkout | undefined {
  for (let root = canonical(directory); ; root = dirname(root)) {
    const gitDir = gitDirOf(root);
    const common = gitDir && firstLine(join(gitDir, 'commondir'));
    if (gitDir) return { root, project: common ? projectOfLinked(root, canonical(resolve(gitDir, common))) : root };
    if (root === dirname(root)) return undefined;
  }
}

/** Starts the name of the folder that holds a task's worktree. */
export const TASK_FOLDER_PREFIX = 'cs-task-';

export const isTaskWorktree = (tree: string): boolean => basename(dirname(tree)).startsWith(TASK_FOLDER_PREFIX);

export const isMadeByCs = (tree: string): boolean => basename(dirname(tree)) === WORKTREES_DIR || isTaskWorktree(tree);

/** The git folder of a project that is no working tree itself. */
export function bareRepositoryOf(project: string): string | undefined {
  const gitDir = gitDirOf(project);
  if (!gitDir) return [project, join(project, '.bare')].find(isGitDir);
  return coreSetting(gitDir, 'bare') === 'true' ? gitDir : undefined;
}

/**
 * Where a project's files are. For a bare one, that is the worktree around `near`, else the one on the default branch,
 * else any. With none it is the project's own folder.
 */
export function workingTreeOf(project: string, near?: string): string {
  const repository = bareRepositoryOf(project);
  if (!repository) return project;
  const trees = listDir(join(repository, 'worktrees')).flatMap((name) => {
    const notes = join(repository, 'worktrees', name);
    const root = canonical(dirname(resolve(notes, firstLine(join(notes, 'gitdir')) ?? '')));
    return gitDirOf(root) && !isMadeByCs(root) ? { root, head: firstLine(join(notes, 'HEAD')) } : [];
  });
  const around = near && checkoutAround(near)?.root;
  const defaultHead = firstLine(join(repository, 'HEAD'));
  const tree = trees.find(({ root }) => root === around) ?? trees.find(({ head }) => head === defaultHead) ?? trees[0];
  return tree?.root ?? project;
}
