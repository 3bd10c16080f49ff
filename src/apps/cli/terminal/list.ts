import type { Client } from '../../../client/client.js';
import { painted, STATE_COLOURS } from '../../../client/colours.js';
import type { AgentPane, TabState, TabView } from '../../../protocol/views.js';
import { type Command, type CommonOptions, clientOf, leaf, type Register } from '../support/command.js';
import { hasColour, isTerminal, note, table, write, writeError } from '../support/output.js';
import { report } from '../support/result.js';

function grouped(tabs: TabView[], heading: (tab: TabView) => string): Map<string, TabView[]> {
  const groups = new Map<string, TabView[]>();
  for (const tab of tabs) groups.set(heading(tab), [...(groups.get(heading(tab)) ?? []), tab]);
  return groups;
}

export const groupsOf = (tabs: TabView[]) => Object.fromEntries(grouped(tabs, (tab) => tab.group));

const STATE_COLUMN = 2;

function inColour(cell: string, row: number, column: number): string {
  const colour = row > 0 && column === STATE_COLUMN && STATE_COLOURS[cell.split(' ')[0] as TabState];
  return colour ? painted(cell, colour) : cell;
}

export function listing(tabs: TabView[], withWorkspace: boolean): string {
  const row = ({ name, agent, state, exit_code, queue_depth, hold, workspace }: TabView) => [
    `  ${name}`,
    agent ?? '-',
    exit_code === null ? state : `${state} (${exit_code})`,
    String(queue_depth),
    hold ?? '-',
    ...(withWorkspace ? [workspace] : []),
  ];
  const byAgentsLast = tabs.toSorted((a, b) => Number(a.created_by !== null) - Number(b.created_by !== null));
  const sections = [...grouped(byAgentsLast, (tab) => (tab.created_by === null ? tab.group : 'Created by agents'))];
  const header = ['TAB', 'AGENT', 'STATE', 'QUEUE', 'HOLD', ...(withWorkspace ? ['WORKSPACE'] : [])];
  return table(
    [header, ...sections.flatMap(([heading, members]) => [[heading], ...members.map(row)])],
    [],
    hasColour() ? inColour : undefined,
  );
}

export const paneLines = (panes: AgentPane[]): string[] =>
  panes[0]
    ? [
        `Agents that are not tabs yet; \`cs ask ${panes[0].pane} TEXT\` or \`cs terminal adopt ${panes[0].pane}\` makes one a tab`,
        table(panes.map(({ pane, agent, cwd }) => [`  ${pane}`, agent, cwd])),
      ]
    : [];

/** For a workspace that has no tabs. */
export function whereElse(elsewhere: string[]): string {
  const others = elsewhere.length > 1 ? `${elsewhere.length} other workspaces have` : `${elsewhere[0]} has`;
  return elsewhere.length > 0 ? `; ${others} some, which \`cs ls --all\` shows` : '';
}

type ListOptions = CommonOptions & { all?: boolean };

async function showTabs(client: Client, options: ListOptions): Promise<void> {
  const { all = false, json } = options;
  const { tabs, lost, panes = [], elsewhere = [] } = await client.call('tabs.list', { all, around: true });
  report(
    options,
    { groups: groupsOf(tabs), ...(panes.length > 0 && { panes }) },
    tabs.length > 0 ? listing(tabs, all) : [],
  );
  if (json) return;
  if (lost > 0) note(`tabs lost with the tmux server: ${lost}; \`cs restore\` reopens them`);
  else if (tabs.length === 0) note(`no tabs; \`cs terminal new\` opens one${whereElse(elsewhere)}`);
  // A script that reads the table takes each of its rows for a tab.
  if (panes.length > 0) (isTerminal(1) ? write : writeError)(`\n${paneLines(panes).join('\n')}\n`);
}

const listAs = (parent: Command, name: string, summary: string) =>
  leaf(parent, name, {
    summary,
    details: "It gives each one's agent, state, queue depth and hold. Agents in other panes are listed apart.",
    examples: ['cs ls', "cs t l --json | jq -r '.groups[][].name'"],
    remote: true,
  })
    .option('--all', 'every workspace')
    .action((options: ListOptions, command: Command) => showTabs(clientOf(command), options));

export const list: Register = (parent) => listAs(parent, 'list', 'List the tabs by group');

export const ls: Register = (parent) => listAs(parent, 'ls', 'List the tabs');
