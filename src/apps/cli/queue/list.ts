import { fstatSync } from 'node:fs';
import { InvalidArgumentError } from 'commander';
import { MESSAGE_STATES, type MessageState, type MessageView, poolLabel } from '../../../protocol/views.js';
import { type Command, clientOf, duration, leaf, type Register, wholeNumber } from '../support/command.js';
import { filterOf, type SelectorOptions, withSelector } from '../support/naming.js';
import { note, print, table } from '../support/output.js';
import { streamMessages } from '../support/result.js';
import { durationOf, timeOf } from '../support/times.js';

interface Options extends SelectorOptions {
  done?: boolean;
  since?: number;
  state?: MessageState[];
  limit?: number;
  all?: boolean;
}

const EXCERPT = 48;

export const stateOf = ({ state, hold, reason, shared }: MessageView): string => {
  const detail = hold ?? reason ?? (shared && 'shared');
  return detail ? `${state} (${detail})` : state;
};

function states(text: string, earlier: MessageState[] = []): MessageState[] {
  const named = text.split(',').map((word) => MESSAGE_STATES.find((state) => state === word));
  if (named.every((state) => state !== undefined)) return [...earlier, ...named];
  throw new InvalidArgumentError(`Use ${MESSAGE_STATES.join(', ')}.`);
}

function rowOf(message: MessageView): string[] {
  const { id, tab, from, text, state, queued_at, delivered_at, finished_at } = message;
  const shown = JSON.stringify(text.slice(0, EXCERPT)).slice(1, -1);
  const waitedUntil = delivered_at ?? finished_at;
  const waited = waitedUntil || state === 'queued' ? durationOf(queued_at, waitedUntil) : '-';
  // A receipt that was stored in format 1 has no `finished_at`.
  const took = delivered_at && finished_at ? durationOf(delivered_at, finished_at) : '-';
  return [
    id,
    tab ?? poolLabel(message.group),
    from,
    stateOf(message),
    text.length > EXCERPT ? `${shown}…` : shown,
    timeOf(queued_at),
    waited,
    took,
  ];
}

function tablePrinter(timed: boolean): (messages: MessageView[]) => void {
  const heading = [['ID', 'TAB', 'FROM', 'STATE', 'TEXT', 'QUEUED', 'WAITED', 'TOOK']];
  const widths: number[] = [];
  return (messages) => {
    if (messages.length === 0) return;
    const rows = [...heading.splice(0), ...messages.map(rowOf)];
    print(table(timed ? rows : rows.map((row) => row.slice(0, 5)), widths));
  };
}

export const listQueue: Register = (parent) =>
  withSelector(
    leaf(parent, 'list [names...]', {
      summary: 'List the waiting messages, in the order they will go',
      examples: ['cs queue list --since 8h --state failed,unconfirmed', 'cs queue list --done --limit 20 --all'],
      remote: true,
    }),
  )
    .option('--done', 'also the receipts of the last seven days')
    .option('--since <duration>', 'those that were queued, typed or ended in that time; implies --done', duration)
    .option('--state <states>', 'only those in these states, with commas between; implies --done', states)
    .option('--limit <count>', 'only the newest', wholeNumber)
    .option('--all', 'those of every workspace')
    .action(async (names: string[], options: Options, command: Command) => {
      const { since: sinceMs, state: states, limit, all, json } = options;
      const done = options.done || sinceMs !== undefined || states !== undefined;
      const request = {
        selector: filterOf(options, names),
        done,
        sinceMs,
        states,
        limit,
        all,
        brief: !json,
        stream: true,
      };
      // Scripts may rely on the plain list of waiting messages ending in the text.
      const timed = done || all || limit !== undefined || fstatSync(1).isCharacterDevice();
      const printSome = json ? streamMessages : tablePrinter(timed);
      // Skips repeats, since a new daemon starts the list again if the old one dies halfway.
      const shown = new Set<string>();
      const show = ({ messages }: { messages: MessageView[] }) =>
        printSome(messages.filter(({ id }) => !shown.has(id) && shown.add(id)));

      show(await clientOf(command).call('queue.list', request, { onEvent: show }));
      if (shown.size === 0 && !json) note('no messages');
    });
