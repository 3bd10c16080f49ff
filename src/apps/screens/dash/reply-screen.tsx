import type { ReactElement } from 'react';
import { CsError } from '../../../protocol/errors.js';
import type { WatchedTab } from '../../../protocol/events.js';
import type { TurnView } from '../../../protocol/views.js';
import type { Viewport } from '../kit/editor/state.js';
import type { Screen } from '../kit/full-screen.js';
import { type Input, nameOf } from '../kit/keys.js';
import { renderMarkdown } from '../kit/markdown.js';
import { type Hint, hintLine, Page, textColumns } from '../kit/page.js';
import { Scroller } from '../kit/scroller.js';
import { type Line, wrapWithin } from '../kit/styled.js';
import { openWhenLoaded } from './interlude.js';
import { readLastReply } from './last-reply.js';
import { ageOf, rule, text } from './layout.js';
import type { Session } from './session.js';
import { clearMark } from './steering.js';

const HINTS: Hint[] = [
  ['esc', 'back'],
  ['↑↓ pgup/pgdn', 'scroll'],
];
const AS_IN_A_PAGER: Record<string, string> = { Up: 'k', Down: 'j', ' ': 'PageDown', g: 'Home', G: 'End' };

class ReplyScreen implements Screen {
  private readonly scroller = new Scroller();
  private drawn = { columns: 0, lines: [] as Line[] };

  constructor(
    private readonly session: Session,
    private readonly name: string,
    private readonly turn: TurnView,
  ) {}

  view(size: Viewport): ReactElement {
    const { prompt, reply, started_at, finished_at } = this.turn;
    const columns = textColumns(size);
    if (columns !== this.drawn.columns) this.drawn = { columns, lines: renderMarkdown(reply ?? '', columns) };
    const age = text(` ${ageOf(finished_at ?? started_at, Date.now())} ago`, 'muted');
    const header = [
      rule([...text(`Last reply of ${this.name}`, 'bold', 'accent'), ...age], columns),
      ...wrapWithin(text(`To: ${prompt.slice(0, 4 * columns)}`, 'muted'), columns, 2),
      [],
    ];
    const { body, scroll } = this.scroller.draw(this.drawn.lines, size.rows - header.length - 1);
    return <Page {...{ size, header, body, scroll }} footer={[hintLine(HINTS, columns)]} />;
  }

  handle(inputs: Input[]): void {
    for (const key of inputs.map(nameOf)) {
      if (['Escape', 'q', 'l', 'C-c'].includes(key)) this.session.back();
      else this.scroller.handle(AS_IN_A_PAGER[key] ?? key);
    }
  }
}

export async function showLastReply(session: Session, tab: WatchedTab): Promise<void> {
  const opened = await openWhenLoaded(session, async () => {
    const turn = await readLastReply(session, tab);
    if (!turn) throw new CsError('failed', `${tab.name} has no recent reply.`);
    return new ReplyScreen(session, tab.name, turn);
  });
  if (opened) clearMark(session, tab, 'unread');
}
