import { ANSWER_PATIENCE_MS, askRunningDaemon } from '../../client/status.js';
import { CsError, isCsError } from '../../protocol/errors.js';
import { tmuxSocket } from '../../protocol/paths.js';
import { type CommonOptions, group, leaf, type Register } from './support/command.js';
import { table } from './support/output.js';
import { report } from './support/result.js';

/** A separate bundle, since the CLI's own has no code to inspect processes. */
const doctor = () => import('./doctor/main.js');

async function statusOrCause() {
  try {
    return await askRunningDaemon(tmuxSocket(), 'daemon.status');
  } catch (error) {
    if (!isCsError(error, 'timeout')) throw error;
    throw new CsError('timeout', await (await doctor()).whyDaemonIsSilent(tmuxSocket()));
  }
}

/** Stops the daemon and returns its pid. Uses signals if the daemon cannot be reached. */
async function stop(): Promise<number | undefined> {
  try {
    const stopped = await askRunningDaemon(tmuxSocket(), 'daemon.stop', true);
    if (stopped) return stopped.pid;
  } catch (error) {
    if (!isCsError(error, 'timeout')) throw error;
  }
  return (await (await doctor()).endDaemons(tmuxSocket(), ANSWER_PATIENCE_MS))[0];
}

export const daemon: Register = (parent) => {
  const daemon = group(parent, 'daemon', { summary: 'See or stop the background process, which any command starts' });

  leaf(daemon, 'status', { summary: 'Say whether it runs (exit 1 if not), without starting it' }).action(
    async (options: CommonOptions) => {
      const status = await statusOrCause();
      const facts = Object.entries(status ?? {}).filter(([, value]) => String(value));
      const text = status ? table(facts.map(([key, value]) => [key, String(value)])) : 'not running';
      report(options, { running: status !== undefined, pid: null, ...status }, text);
      if (!status) process.exitCode = 1;
    },
  );

  leaf(daemon, 'stop', { summary: 'Stop it once the delivery under way is done; tabs and queues stay' }).action(
    async (options: CommonOptions) => {
      const pid = await stop();
      report(options, { stopped: pid !== undefined, pid: pid ?? null }, pid ? 'stopped' : 'not running');
    },
  );
};
