import { quote } from 'shlex';
import { commandToRun, summaryOf } from '../../client/runs.js';
import { DAY_MS } from '../../protocol/duration.js';
import type { Result } from '../../protocol/methods/index.js';
import type { Overview } from '../../protocol/report.js';
import { isSettled } from '../../protocol/runs.js';
import { flattened } from './report/cells.js';
import { WIDTHS } from './report/command.js';
import { problemRows } from './report/runs.js';
import { verdictOf } from './report/sections.js';
import { TextReport } from './report/text.js';
import { type Command, type CommonOptions, clientOf, leaf, type Register } from './support/command.js';
import { hasColour, isTerminal } from './support/output.js';
import { report } from './support/result.js';
import { groupsOf, listing, paneLines, whereElse } from './terminal/list.js';

function nextStep({ tabs, lost, panes = [], elsewhere = [] }: Result<'tabs.list'>, overview: Overview): string {
  const needy = overview.tabs.find(({ problems, state }) => problems.length > 0 && state !== 'lost');
  const agent = tabs.find(({ agent, state }) => agent && state !== 'exited');
  const night = overview.runs.find((run) => run.problems.length > 0 || !run.tasks.every(isSettled));
  if (night)
    return night.state === 'working' && night.problems.length === 0
      ? `\`${commandToRun(night)}\` shows the run as it goes`
      : '`cs report` says what needs you, and what to type';
  if (lost > 0) return '`cs restore` reopens the tabs that were lost with the tmux server';
  if (needy) return `\`cs attach ${quote(needy.name)}\` goes to the tab that needs you`;
  if (overview.tabs.some(({ mark }) => mark === 'failed')) return '`cs report` says what has failed, and why';
  if (overview.left.length > 0) return '`cs dash` shows the work as it goes, and `cs report` what is left';
  if (overview.ready) return '`cs branch list` shows the work, and `cs branch merge --all` takes it in';
  if (agent) return `\`cs ask ${quote(agent.name)} 'TEXT'\` asks it, and \`cs attach ${quote(agent.name)}\` goes there`;
  if (panes[0]) return `\`cs ask ${panes[0].pane} 'TEXT'\` asks that agent, or \`cs new claude\` opens another`;
  return `\`cs new claude\` opens an agent in a tab${tabs.length > 0 ? '' : whereElse(elsewhere)}`;
}

export const status: Register = (parent) =>
  leaf(parent, 'status', {
    summary: 'Show the tabs, who needs you, and the next step',
    details: 'On a terminal, `cs` alone does the same.',
    remote: true,
  })
    .option('--all', 'every workspace')
    .action(async (options: CommonOptions & { all?: boolean }, command: Command) => {
      const client = clientOf(command);
      const { all = false } = options;
      const listed = await client.call('tabs.list', { all, around: true });
      const overview = await client.call('report.overview', { selector: {}, sinceMs: DAY_MS, all, ready: true });
      const { tabs, panes = [] } = listed;
      const { runs } = overview;
      const needs = overview.tabs.flatMap(({ name, problems }) => problems.map((one) => ({ tab: name, ...one })));
      const next = nextStep(listed, overview);
      const width = Math.max(WIDTHS.least, (isTerminal(1) && process.stdout.columns) || WIDTHS.piped);
      report(options, { groups: groupsOf(tabs), panes, needs, runs, ready: overview.ready ?? 0, next }, [
        ...runs.flatMap((run) => [flattened(summaryOf(run)), ...problemRows(run, { width, coloured: false })]),
        ...(tabs.length > 0 && (overview.tabs.length > 0 || runs.length === 0) ? [verdictOf(overview)] : []),
        ...(tabs.length > 0 ? ['', listing(tabs, all)] : runs.length > 0 ? [] : ['There are no tabs here.']),
        ...(overview.ready
          ? ['', `${overview.ready} ${overview.ready === 1 ? 'branch waits' : 'branches wait'} to be merged.`]
          : []),
        ...(panes.length > 0 ? ['', ...paneLines(panes)] : []),
        ...new TextReport(overview, width, hasColour()).needs(),
        '',
        `Next: ${next}.`,
        ...(tabs.length > 0 ? [] : ['`cs --help` lists the commands.']),
      ]);
    });
