import { Option } from 'commander';
import type { Client } from '../../../client/client.js';
import { DAY_MS } from '../../../protocol/duration.js';
import type { Overview } from '../../../protocol/report.js';
import { isoTime } from '../../../protocol/views.js';
import { type Command, clientOf, duration, leaf, type Register } from '../support/command.js';
import { filterOf, type SelectorOptions, withSelector } from '../support/naming.js';
import { hasColour, isTerminal, note } from '../support/output.js';
import { besideMessages, streamMessages } from '../support/result.js';
import { markdownOf, markdownTop } from './markdown.js';
import { openPager, type Printer, plainPrinter } from './pager.js';
import { endedReceiptsOf, endingsOf, openReceiptsOf } from './pages.js';
import { runMarkdown, runRows } from './runs.js';
import { endedIn } from './sections.js';
import { TextReport } from './text.js';

interface Options extends SelectorOptions {
  since?: number;
  all?: boolean;
  markdown?: boolean;
  pager: boolean;
}

export const WIDTHS = { least: 60, piped: 120, most: 500 };

export function reportWidth(): number {
  const columns = (isTerminal(1) && process.stdout.columns) || Math.floor(Number(process.env.COLUMNS)) || WIDTHS.piped;
  return Math.min(WIDTHS.most, Math.max(WIDTHS.least, columns));
}

const isOnlyRuns = ({ runs, tabs, left }: Overview) =>
  runs.length > 0 &&
  left.length === 0 &&
  tabs.every(({ problems, outcomes }) => problems.length + outcomes.length === 0);

const joined = (parts: string[][]) => parts.flatMap((rows, at) => (at > 0 ? ['', '', ...rows] : rows));

async function printJson(client: Client, overview: Overview): Promise<void> {
  besideMessages({
    runs: overview.runs,
    tabs: overview.tabs,
    since: isoTime(overview.since),
    until: isoTime(overview.until),
  });
  streamMessages([]);
  for (const receipts of [endedReceiptsOf, openReceiptsOf])
    for await (const messages of receipts(client, overview)) streamMessages(messages);
}

async function printMarkdown(client: Client, overview: Overview): Promise<void> {
  const parts = [...overview.runs.map(runMarkdown), ...(isOnlyRuns(overview) ? [] : [markdownTop(overview)])];
  await plainPrinter.print(joined(parts));
  for await (const messages of endedReceiptsOf(client, overview))
    await plainPrinter.print(messages.flatMap(markdownOf));
}

async function printText(client: Client, overview: Overview, mayPage: boolean): Promise<void> {
  const terminal = isTerminal(1) ? process.stdout : undefined;
  const width = reportWidth();
  const capable = terminal !== undefined && process.env.TERM !== 'dumb';
  const page = new TextReport(overview, width, hasColour());
  const runs = overview.runs.map((run) => runRows(run, { width, coloured: hasColour() }));
  const top = joined([...runs, ...(isOnlyRuns(overview) ? [] : [page.top()])]);
  const overflows = capable && top.length + 2 * endedIn(overview) + 2 > terminal.rows;
  const printer: Printer = mayPage && overflows ? await openPager() : plainPrinter;
  try {
    await printer.print(top);
    for await (const endings of endingsOf(client, overview, width))
      if (!(await printer.print(page.endings(endings)))) return;
    await printer.print(page.bottom());
  } finally {
    await printer.end();
  }
}

export const report: Register = (parent) =>
  withSelector(
    leaf(parent, 'report [names...]', {
      summary: 'Say what needs you, what failed, what is left and what was done',
      details:
        "It opens with each run, and then covers the workspace's other tabs, closed ones too. A name is a tab's or a run's.",
      examples: ['cs report', 'cs report --since 8h -g parser', 'cs report --markdown >night.md'],
      remote: true,
    }),
  )
    .option('--since <duration>', 'how far back (default: 24h)', duration)
    .option('--all', 'every workspace')
    .addOption(new Option('--markdown', 'print Markdown, with whole texts and replies').conflicts('json'))
    .option('--no-pager', 'do not open a pager, however long it is')
    .action(async (names: string[], options: Options, command: Command) => {
      const { since: sinceMs = DAY_MS, all } = options;
      const client = clientOf(command);
      const overview = await client.call('report.overview', { selector: filterOf(options, names), sinceMs, all });
      if (options.json) return printJson(client, overview);
      await (options.markdown ? printMarkdown(client, overview) : printText(client, overview, options.pager));
      const { elsewhere } = overview;
      if (elsewhere > 0)
        note(`other workspaces have ${elsewhere} ${elsewhere > 1 ? 'tabs' : 'tab'}; add --all for those`);
    });
