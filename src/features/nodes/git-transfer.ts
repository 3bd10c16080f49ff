// Moves commits to and from a node's clone, by git over the same ssh as the node's link.
import { quote, join as shellJoin } from 'shlex';
import type { Git } from '../../base/git/git.js';
import { CsError } from '../../protocol/errors.js';
import { oneLine } from '../../protocol/text.js';
import { NO_HOOKS } from '../../work/worktrees/task-worktree.js';
import { GIT_FOLLOWS, gitCommand } from './remote-command.js';
import { sshArguments, sshVariables, type Target, timingFor } from './ssh.js';

export interface Remote {
  target: Target;
  agent: string | undefined;
  dir: string;
}

/** The ssh command holds the real destination and directory, so git parses neither. */
const PLACEHOLDER = 'ssh://cs-node/clone';
const GIT_BOILERPLATE =
  /Please make sure you have the correct access rights\s+and the repository exists\.|ssh:\/\/cs-node\/clone/g;

async function transfer(git: Git, remote: Remote, service: 'receive-pack' | 'upload-pack', args: string[]) {
  const { target, agent, dir } = remote;
  const ssh = shellJoin(['ssh', ...sshArguments(target, gitCommand(service, dir), await timingFor(target))]);
  // git would take a login script's output for its protocol. The `:` takes the arguments that git adds.
  const pastBanner = `while read -r line && test "$line" != ${quote(GIT_FOLLOWS)}; do :; done; exec cat`;
  const env = { ...sshVariables(agent), GIT_SSH_VARIANT: 'simple', GIT_SSH_COMMAND: `${ssh} | { ${pastBanner}; }; :` };
  const { exitCode, stoppedFor, stderr } = await git.with(env).start([...NO_HOOKS, ...args]);
  if (stoppedFor) return 'it took too long';
  return exitCode !== 0 ? oneLine(stderr.replace(GIT_BOILERPLATE, '')).trim().slice(0, 400) || 'git failed' : undefined;
}

export async function pushCommit(git: Git, remote: Remote, commit: string, ref: string): Promise<void> {
  const cause = await transfer(git, remote, 'receive-pack', [
    ...['-c', 'push.pushOption=', '-c', 'push.negotiate=false', 'push', '--quiet', '--force', '--no-verify'],
    ...['--no-follow-tags', '--no-signed', '--recurse-submodules=no', PLACEHOLDER, `${commit}:${ref}`],
  ]);
  if (!cause) return;
  const remedy = /shallow|missing necessary objects/.test(cause)
    ? 'if either clone is shallow, run `git fetch --unshallow` in it'
    : 'run the command again';
  throw new CsError(
    'failed',
    `the starting commit did not reach node "${remote.target.name}" (${cause}), so nothing was started; ${remedy}`,
  );
}

/** A fetch that was cut may have left the commit without its files. */
const isWhole = async (git: Git, commit: string): Promise<boolean> =>
  (await git.ask('rev-list', '--quiet', '--objects', commit, '--not', '--branches', '--')) !== undefined;

/** Gets the objects of `commit`, which `ref` is at there. No ref changes here. */
export async function fetchCommit(git: Git, remote: Remote, commit: string, ref: string): Promise<void> {
  if (await isWhole(git, commit)) return;
  const cause = await transfer(git, remote, 'upload-pack', [
    ...['fetch', '--quiet', '--no-tags', '--no-prune', '--no-recurse-submodules', '--no-write-fetch-head'],
    ...['--no-auto-gc', PLACEHOLDER, ref],
  ]);
  if (!cause && (await isWhole(git, commit))) return;
  throw new CsError(
    'failed',
    `the run's branch did not arrive from node "${remote.target.name}" (${cause ?? 'part of it is missing'}); it is kept there, so run the command again`,
  );
}
