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
import { endedIn } from './sections.js';
import { TextReport } from './text.js';

interface Options extends SelectorOptions {
  since?: number;
  all?: boolean;
  markdown?: boolean;
  pager: boolean;
}

export const WIDTHS = { least: 60, piped: 120, most: 500 };

async function printJson(client: Client, overview: Overview): Promise<void> {
  besideMessages({ tabs: overview.tabs, since: isoTime(overview.since), until: isoTime(overview.until) });
  streamMessages([]);
  for (const receipts of [endedReceiptsOf, openReceiptsOf])
    for await (const messages of receipts(client, overview)) streamMessages(messages);
}

async function printMarkdown(client: Client, overview: Overview): Promise<void> {
  await plainPrinter.print(markdownTop(overview));
  for await (const messages of endedReceiptsOf(client, overview))
    await plainPrinter.print(messages.flatMap(markdownOf));
}

async function printText(client: Client, overview: Overview, mayPage: boolean): Promise<void> {
  const terminal = isTerminal(1) ? process.stdout : undefined;
  const { COLUMNS, TERM } = process.env;
  const columns = terminal?.columns || Math.floor(Number(COLUMNS)) || WIDTHS.piped;
  const width = Math.min(WIDTHS.most, Math.max(WIDTHS.least, columns));
  const capable = terminal !== undefined && TERM !== 'dumb';
  const page = new TextReport(overview, width, hasColour());
  const top = page.top();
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
      details: "It covers the workspace's tabs, closed ones too.",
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
