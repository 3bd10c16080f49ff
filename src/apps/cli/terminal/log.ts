import { linesOf } from '../../../protocol/log-lines.js';
import type { LogText } from '../../../protocol/methods/log.js';
import { type Command, clientOf, giveUpSignal, leaf, type Register, TIMEOUT, wholeNumber } from '../support/command.js';
import { type OneTabOptions, TAB_NAME, theTab } from '../support/naming.js';
import { exitWhenUnread, note, print, printJson, write } from '../support/output.js';

interface Options extends OneTabOptions {
  fromByte?: number;
  limit?: number;
  follow?: boolean;
  timeout?: number;
}

export function printText({ text, missed }: LogText): void {
  if (missed > 0) note(`${missed} bytes of output are no longer kept; log_keep_mib in the config keeps more`);
  write(text);
}

export const log: Register = (parent) =>
  leaf(parent, 'log [name]', {
    summary: "Print a tab's output as plain text, by byte cursor",
    details:
      'Without --from-byte it prints the last lines. The next cursor and any unfinished line go to standard error, or into --json.',
    examples: ['cs t log -t build --follow', 'cs t log -t build --from-byte 0 --json'],
    remote: true,
  })
    .option(...TAB_NAME)
    .option('--from-byte <offset>', 'start at this cursor', wholeNumber)
    .option('--limit <bytes>', 'at most this much (default 65536, at most 262144)', wholeNumber)
    .option('-f, --follow', 'go on printing until the tab ends')
    .option(...TIMEOUT)
    .action(async (given: string | undefined, options: Options, command: Command) => {
      const { limit, json } = options;
      const name = theTab(options, given);
      let { fromByte } = options;
      const client = clientOf(command);
      const signal = giveUpSignal(options, 'later output is in the log');
      if (options.follow) {
        exitWhenUnread(0);
        const onEvent = (read: LogText) => {
          fromByte = read.nextByte;
          if (json) print(JSON.stringify(linesOf(read)));
          else printText(read);
        };
        return void (await client.call('log.follow', () => ({ name, fromByte, limit }), { onEvent, signal }));
      }
      const read = await client.call('log.read', { name, fromByte, limit }, { signal });
      if (json) return printJson(linesOf(read));
      printText(read);
      const unfinished = read.pending.trim() ? `; unfinished line: ${read.pending}` : '';
      note(`${read.truncated ? 'more is waiting at' : 'next is'} --from-byte ${read.nextByte}${unfinished}`);
    });
