import type { TabView } from '../../../protocol/views.js';
import { type Command, type CommonOptions, clientOf, leaf, type Register } from '../support/command.js';
import { note, table } from '../support/output.js';
import { report } from '../support/result.js';

function grouped(tabs: TabView[], heading: (tab: TabView) => string): Map<string, TabView[]> {
  const groups = new Map<string, TabView[]>();
  for (const tab of tabs) groups.set(heading(tab), [...(groups.get(heading(tab)) ?? []), tab]);
  return groups;
}

function listing(tabs: TabView[], withWorkspace: boolean): string {
  const row = ({ name, agent, state, exit_code, queue_depth, hold, workspace }: TabView) => [
    ...[
      `  ${name}`,
      agent ?? '-',
      exit_code === null ? state : `${state} (${exit_code})`,
      String(queue_depth),
      hold ?? '-',
    ],
    ...(withWorkspace ? [workspace] : []),
  ];
  const byAgentsLast = tabs.toSorted((a, b) => Number(a.created_by !== null) - Number(b.created_by !== null));
  const sections = [...grouped(byAgentsLast, (tab) => (tab.created_by === null ? tab.group : 'Created by agents'))];
  const header = ['TAB', 'AGENT', 'STATE', 'QUEUE', 'HOLD', ...(withWorkspace ? ['WORKSPACE'] : [])];
  return table([header, ...sections.flatMap(([heading, members]) => [[heading], ...members.map(row)])]);
}

export const list: Register = (parent) =>
  leaf(parent, 'list', {
    summary: 'List the tabs by group, with agent, state, queue depth and hold',
    examples: ['cs t l', "cs t l --json | jq -r '.groups[][].name'"],
    remote: true,
  })
    .option('--all', 'every workspace')
    .action(async (options: CommonOptions & { all?: boolean }, command: Command) => {
      const { tabs, lost } = await clientOf(command).call('tabs.list', { all: options.all });
      const groups = Object.fromEntries(grouped(tabs, (tab) => tab.group));
      report(options, { groups }, tabs.length > 0 ? listing(tabs, options.all ?? false) : []);
      if (options.json) return;
      if (lost > 0) note(`tabs lost with the tmux server: ${lost}; \`cs restore\` reopens them`);
      else if (tabs.length === 0) note('no tabs; `cs terminal new` opens one');
    });
