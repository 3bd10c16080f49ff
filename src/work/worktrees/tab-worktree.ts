import { appendFileSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Git } from '../../base/git/git.js';
import { bareRepositoryOf, WORKTREES_DIR } from '../../base/git/layout.js';
import { readText } from '../../base/system/files.js';
import { slugOf } from '../../protocol/text.js';
import { BRANCH_PREFIX } from './branch-store.js';
import type { Project } from './project.js';
import { markForSetUp } from './set-up.js';

export interface Worktree {
  path: string;
  branch: string;
}

/** Also writes to `info/exclude`, since `git clean -x` removes a .gitignore that ignores itself. */
async function ignoreWorktrees({ dir, git }: Project): Promise<void> {
  mkdirSync(join(dir, WORKTREES_DIR), { recursive: true });
  writeFileSync(join(dir, WORKTREES_DIR, '.gitignore'), '*\n');
  const exclude = resolve(git.dir, await git.run('rev-parse', '--git-path', 'info/exclude'));
  const line = `/${WORKTREES_DIR}/`;
  if (readText(exclude)?.split('\n').includes(line)) return;
  mkdirSync(dirname(exclude), { recursive: true });
  appendFileSync(exclude, `\n${line}\n`);
}

/** The first path that is free or belonged to this name, so that a reopened tab finds its work. */
async function placeFor(
  name: string,
  { dir, git, branches }: Project,
  occupied: string[],
): Promise<Worktree & { isNew: boolean }> {
  for (let count = 1; ; count++) {
    const slug = count === 1 ? slugOf(name) : `${slugOf(name)}-${count}`;
    // Format 1 made those of a bare repository inside it.
    const earlier = join(bareRepositoryOf(dir) ?? dir, WORKTREES_DIR, slug);
    const place = {
      path: existsSync(earlier) ? earlier : join(dir, WORKTREES_DIR, slug),
      branch: BRANCH_PREFIX + slug,
    };
    if (occupied.includes(place.path)) continue;
    const isNew = !(await git.ask('rev-parse', '--verify', '--quiet', `refs/heads/${place.branch}`));
    if (isNew ? !existsSync(place.path) : branches.get(dir, place.branch)?.owner === name) return { ...place, isNew };
  }
}

/**
 * A new branch starts at the HEAD of `source`, and a kept one may be `behind` that by some commits.
 * `occupied` are the worktrees of other tabs.
 */
export async function makeWorktree(
  name: string,
  source: Git,
  project: Project,
  occupied: string[],
): Promise<Worktree & { behind: number }> {
  const { path, branch, isNew } = await placeFor(name, project, occupied);
  const { dir, git } = project;
  await ignoreWorktrees(project);
  const start = await source.run('rev-parse', 'HEAD');
  if (isNew) {
    const from = await source.ask('symbolic-ref', '--quiet', 'HEAD');
    project.branches.put(dir, branch, { owner: name, source: from, fork: start });
    await git.run('branch', '--no-track', branch, start);
  }
  if (!existsSync(join(path, '.git'))) {
    // git still lists a worktree whose folder someone deleted.
    if (!existsSync(path)) await git.ask('worktree', 'remove', path);
    await git.run('worktree', 'add', '--quiet', path, branch);
    await markForSetUp(git.in(path));
  }
  const behind = isNew ? undefined : await git.in(path).ask('rev-list', '--count', `HEAD..${start}`);
  return { path, branch, behind: Number(behind ?? 0) };
}
