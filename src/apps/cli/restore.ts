import { Option } from 'commander';
import { CsError } from '../../protocol/errors.js';
import { type Command, clientOf, leaf, type Register } from './support/command.js';
import { filterOf, type SelectorOptions, withSelector } from './support/naming.js';
import { note, table } from './support/output.js';
import { report } from './support/result.js';

interface Options extends SelectorOptions {
  all?: boolean;
  list?: boolean;
  forget?: boolean;
}

async function run(names: string[], options: Options, command: Command): Promise<void> {
  const client = clientOf(command);
  const request = { selector: filterOf(options, names), all: options.all };
  if (options.list || options.forget) {
    const { tabs } = await client.call(options.list ? 'restore.list' : 'restore.forget', request);
    const rows = tabs.map((tab) => [
      tab.name,
      tab.group,
      tab.agent ?? '-',
      `${tab.queue_depth}`,
      tab.lost_at,
      tab.workspace,
    ]);
    const listed = options.list && tabs.length > 0;
    const header = ['TAB', 'GROUP', 'AGENT', 'QUEUE', 'LOST', 'WORKSPACE'];
    report(options, { tabs }, listed ? table([header, ...rows]) : tabs.map((tab) => tab.name));
    if (tabs.length === 0 && !options.json) note('no tabs were lost');
    return;
  }

  const callerEnv = process.env as Record<string, string>;
  const restored = await client.call('restore.reopen', { ...request, callerEnv });
  const { tabs, notes, failed } = restored;
  report(
    options,
    restored,
    tabs.map((tab) => tab.name),
  );
  if (tabs.length + failed.length === 0 && !options.json) note('nothing to restore');
  notes.forEach(note);
  if (failed.length === 0) return;
  for (const { name, reason } of failed) note(`"${name}" was not reopened: ${reason}`);
  throw new CsError(
    'failed',
    'mend that and run `cs restore` again, or give a tab up with `cs restore --forget -t NAME`',
  );
}

export const restore: Register = (parent) =>
  withSelector(
    leaf(parent, 'restore [names...]', {
      summary: 'Reopen the tabs that were lost with the tmux server',
      details: 'Each gets back its group, directory and queue, and each agent its own conversation.',
      examples: ['cs restore', 'cs restore --list --all', 'cs restore --forget -g old-team'],
    }),
  )
    .option('--all', 'every workspace')
    .option('--list', 'only show what was lost')
    .addOption(new Option('--forget', 'give the lost tabs up, dropping their queues').conflicts('list'))
    .action(run);
