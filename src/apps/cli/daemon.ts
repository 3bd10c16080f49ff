import { askRunningDaemon } from '../../client/status.js';
import { tmuxSocket } from '../../protocol/paths.js';
import { type CommonOptions, group, leaf, type Register } from './support/command.js';
import { table } from './support/output.js';
import { report } from './support/result.js';

export const daemon: Register = (parent) => {
  const daemon = group(parent, 'daemon', { summary: 'See or stop the background process, which any command starts' });

  leaf(daemon, 'status', { summary: 'Say whether it runs (exit 1 if not), without starting it' }).action(
    async (options: CommonOptions) => {
      const status = await askRunningDaemon(tmuxSocket(), 'daemon.status');
      const facts = Object.entries(status ?? {}).filter(([, value]) => String(value));
      const text = status ? table(facts.map(([key, value]) => [key, String(value)])) : 'not running';
      report(options, { running: status !== undefined, pid: null, ...status }, text);
      if (!status) process.exitCode = 1;
    },
  );

  leaf(daemon, 'stop', { summary: 'Stop it once the delivery under way is done; tabs and queues stay' }).action(
    async (options: CommonOptions) => {
      const stopped = await askRunningDaemon(tmuxSocket(), 'daemon.stop', true);
      report(
        options,
        { stopped: stopped !== undefined, pid: stopped?.pid ?? null },
        stopped ? 'stopped' : 'not running',
      );
    },
  );
};
