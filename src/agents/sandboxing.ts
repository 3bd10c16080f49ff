import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { type Ran, runBounded } from '../base/system/bounded-run.js';
import { checkPrivateDir, isDirectory, makePrivateDir, readText } from '../base/system/files.js';
import { canonical, userId } from '../protocol/paths.js';
import { oneLine } from '../protocol/text.js';
import { type AgentProcess, environmentOf } from './process.js';

const PROBE_PATIENCE_MS = 20_000;

export const probe = (argv: string[], agent: AgentProcess): Promise<Ran> =>
  runBounded(argv, { cwd: agent.cwd, env: environmentOf(agent), timeoutMs: PROBE_PATIENCE_MS });

export const failureOf = ({ exitCode, output }: Ran): string | undefined =>
  exitCode === 0 ? undefined : oneLine(output).trim().slice(-300) || `exit code ${exitCode}`;

/** A temporary folder that only this user can enter, made if need be. */
export function privateTempDir(agent: AgentProcess, name: string): string {
  const dir = join(canonical(agent.env.TMPDIR || tmpdir()), `cs-${name}-${userId()}`);
  makePrivateDir(dir);
  checkPrivateDir(dir);
  return dir;
}

/** The folders from `cwd` up to the top of its worktree, and the git folder that all the worktrees share. */
export function repositoryOf(cwd: string): { dirs: string[]; gitDir?: string } {
  const dirs: string[] = [];
  for (let dir = cwd; !dirs.includes(dir); dir = dirname(dir)) {
    dirs.push(dir);
    const dotGit = join(dir, '.git');
    if (isDirectory(dotGit)) return { dirs, gitDir: dotGit };
    const link = readText(dotGit)?.match(/^gitdir: (.+)/)?.[1];
    if (!link) continue;
    const own = resolve(dir, link);
    return { dirs, gitDir: resolve(own, readText(join(own, 'commondir'))?.trim() ?? '.') };
  }
  return { dirs: [cwd] };
}

/** Where a project's settings may be: in the worktree, and in the person's own checkout. */
export function projectDirs(cwd: string): string[] {
  const { dirs, gitDir } = repositoryOf(cwd);
  return [...new Set([...dirs, ...(gitDir ? [dirname(gitDir)] : [])])];
}
