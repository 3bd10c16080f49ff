import type { ReactElement } from 'react';
import { STATE_COLOURS } from '../../../client/colours.js';
import type { Preview, WatchedTab } from '../../../protocol/events.js';
import { HOLDS } from '../../../protocol/holds.js';
import type { Viewport } from '../kit/editor/state.js';
import type { Screen } from '../kit/full-screen.js';
import { type Input, nameOf } from '../kit/keys.js';
import { noticeLines } from '../kit/notice.js';
import { type Hint, hintLine, Page, textColumns } from '../kit/page.js';
import { joined, type Line, span, truncate, wrapWithin } from '../kit/styled.js';
import { on } from './board.js';
import { ageOf, cell, countdownTo, pointer, rule, scrolledTo, text } from './layout.js';
import type { Session } from './session.js';
import { editMessage } from './writing.js';

type Message = Preview['messages'][number];

const HINTS: Hint[] = [
  ['↑↓', 'choose'],
  ['e', 'edit'],
  ['K J', 'move'],
  ['c', 'cancel'],
  ['r', 'retry'],
  ['n', 'send first'],
  ['esc', 'back'],
];
const STEPS: Record<string, number> = { Up: -1, k: -1, Down: 1, j: 1, PageUp: -10, PageDown: 10 };

const goesIn = ({ state, resumes_at }: Message) =>
  state === 'queued' && resumes_at ? `, held for ${countdownTo(resumes_at, Date.now())} more` : '';

function rowOf({ state, hold, reason, from, queued_at, text: start }: Message, selected: boolean): Line {
  const why = hold ?? reason;
  const cells = [
    cell(text(why ? `${state} (${why})` : state, STATE_COLOURS[state === 'queued' ? state : 'failed']), 22),
    cell(text(ageOf(queued_at, Date.now()), 'muted'), 3),
    cell(text(from, 'muted'), 12),
    selected ? text(start, 'bold') : text(start),
  ];
  return [...pointer(selected), ...joined(cells, span(' '))];
}

/** One tab's waiting and undelivered messages, to edit, move, cancel or retry. */
export class MessagesScreen implements Screen {
  /** Undefined until the first draw. Never moves by itself, or a key could act on the wrong message. */
  private selected: string | undefined;
  private top = 0;
  private moving: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly session: Session,
    private readonly tab: WatchedTab,
  ) {}

  view(size: Viewport): ReactElement {
    const { session, tab } = this;
    const columns = textColumns(size);
    const messages = session.previewOf(tab)?.messages;
    this.selected ??= messages?.[0]?.id;
    const index = messages?.findIndex(({ id }) => id === this.selected) ?? -1;
    const current = messages?.[index];
    const hold = current?.hold && HOLDS[current.hold];
    const detail = current && [
      rule(text(current.id + goesIn(current), 'muted'), columns),
      ...wrapWithin(text(current.text), columns, Math.max(1, Math.floor(size.rows / 5))),
      ...(hold ? wrapWithin(text(`Held: ${hold.cause}; ${hold.release}.`, 'warning'), columns, 2) : []),
    ];
    const header = [rule(text(`Messages to ${tab.name}`, 'bold', 'accent'), columns)];
    const footer = [
      ...(detail ?? []),
      ...(session.notice ? noticeLines(session.notice, size) : []),
      hintLine(HINTS, columns, ['esc', 'c', 'r', 'e', 'K J', 'n', '↑↓']),
    ];
    const rows = Math.max(1, size.rows - header.length - footer.length);
    const total = messages?.length ?? 0;
    this.top = scrolledTo(this.top, [index, index], rows, total);
    const lines = messages
      ?.slice(this.top, this.top + rows)
      .map((message) => truncate(rowOf(message, message === current), columns));
    const body =
      lines?.length === 0 ? [text('Nothing is waiting, and nothing has failed to arrive.', 'muted')] : (lines ?? []);
    return <Page {...{ size, header, body, footer }} scroll={{ start: this.top, end: this.top + rows, total }} />;
  }

  async handle(inputs: Input[]): Promise<void> {
    const { session, tab } = this;
    const messages = session.previewOf(tab)?.messages ?? [];
    for (const key of inputs.map(nameOf)) {
      const index = messages.findIndex(({ id }) => id === this.selected);
      const id = messages[index]?.id;
      if (['Escape', 'q', 'm', 'C-c'].includes(key)) session.back();
      else if (STEPS[key]) this.selected = messages[Math.max(0, Math.min(messages.length - 1, index + STEPS[key]))]?.id;
      else if (id && ['e', 'K', 'J'].includes(key) && messages[index]?.state !== 'queued')
        session.notice = { text: 'Only a waiting message can be edited or moved. r queues it again.', tone: 'warning' };
      else if (id && key === 'e') await editMessage(session, tab, id);
      else if (id && (key === 'K' || key === 'J')) this.swap(messages, key === 'K' ? index - 1 : index);
      else if (id && key === 'c')
        session.carryOut(session.client.call('queue.cancel', { id }, on(tab.node)), `Cancelled ${id}.`);
      else if (id && (key === 'r' || key === 'n'))
        session.carryOut(session.client.call('queue.retry', { id, now: key === 'n' }, on(tab.node)), `Queued ${id}.`);
    }
  }

  /** Swaps the message at `index` with the next, in the list too, so that a key that is repeated moves it further. */
  private swap(messages: Message[], index: number): void {
    const { session, tab } = this;
    const [upper, lower] = [messages[index], messages[index + 1]];
    if (upper?.state !== 'queued' || lower?.state !== 'queued') return;
    messages.splice(index, 2, lower, upper);
    const move = () => session.client.call('queue.move', { id: lower.id, to: { before: upper.id } }, on(tab.node));
    const moved = this.moving.then(move);
    this.moving = moved.catch(session.refreshPreview);
    session.carryOut(moved);
  }
}
