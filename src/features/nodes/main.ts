// What the CLI needs of nodes, kept out of its own bundle.
import { spawnSync } from 'node:child_process';
import { join as shellJoin } from 'shlex';
import type { NodeView } from '../../protocol/methods/nodes.js';
import { destinationOf } from './ssh.js';

export { relay } from './relay.js';

/** Runs a program on a node, on this terminal, over an ssh of its own. Returns its exit code. */
export function runInTerminal({ name, ssh, ssh_args }: NodeView, argv: string[]): number {
  const destination = destinationOf({ name, ssh: ssh ?? '' });
  const args = ['-t', '-o', 'RemoteCommand=none', ...ssh_args, ...destination, shellJoin(argv)];
  return spawnSync('ssh', args, { stdio: 'inherit' }).status ?? 1;
}
