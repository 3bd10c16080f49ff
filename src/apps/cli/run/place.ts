// Where `cs run` finds its run: on this machine, or on a node, with a git transfer before and after.
import type { Client } from '../../../client/client.js';
import { CsError, isCsError, withSuffix } from '../../../protocol/errors.js';
import type { Input } from '../../../protocol/methods/index.js';
import type { StartRun, WhichRun } from '../../../protocol/methods/runs.js';
import type { RunView } from '../../../protocol/runs.js';
import { LOCAL } from '../../../protocol/views.js';
import { type Command, clientOf } from '../support/command.js';
import { note } from '../support/output.js';

export interface Place {
  client: Client;
  which: WhichRun;
  /** What `runs.start` needs to know of the person's side. */
  origin: Pick<StartRun, 'callerEnv' | 'sent'>;
  /** Throws an error of `runs.start` again, with what only this side knows. */
  explain(error: unknown): never;
  /** Brings its branch to this machine, and returns the run as it then stands. */
  fetchBranch(run: RunView): Promise<RunView>;
}

const NOT_ON_PATH = /is not installed|no agent is installed|exited 127/;

export async function placeOfRun(
  which: WhichRun,
  purpose: Input<'runs.send'>['purpose'],
  command: Command,
): Promise<Place> {
  const { node = LOCAL, remoteDir: dir } = command.opts<{ node?: string; remoteDir?: string }>();
  const here = clientOf(command, { node: LOCAL });
  if (node === LOCAL) {
    if (dir !== undefined) throw new CsError('usage', '--remote-dir is a directory on a node; name that with --node');
    return {
      client: here,
      which,
      origin: { callerEnv: process.env as Record<string, string> },
      explain(error) {
        throw error;
      },
      fetchBranch: async (run) => run,
    };
  }
  if (!dir)
    throw new CsError('usage', 'a run on a node works in a clone of this repository there; pass --remote-dir DIR');

  const { from, path, uncommitted, ...where } = await here.call('runs.send', { node, dir, which, purpose });
  if (uncommitted && purpose === 'start') note(`uncommitted changes are left out: ${uncommitted}`);
  return {
    client: clientOf(command, { workspace: where.dir }),
    which: where.which,
    origin: { sent: from },
    explain(error) {
      if (!isCsError(error) || !NOT_ON_PATH.test(error.problem)) throw error;
      throw withSuffix(
        error,
        `(the PATH there is ${path}; a login by ssh may have a shorter one than your terminal, so set it in the node's login profile, and run \`cs daemon stop\` there)`,
      );
    },
    async fetchBranch(run) {
      const fetched = await here.call('runs.fetch', where).catch((error) => {
        throw purpose === 'stop' && isCsError(error) ? withSuffix(error, '(the run has stopped)') : error;
      });
      return fetched ? { ...run, ...fetched, fetched: true } : run;
    },
  };
}
