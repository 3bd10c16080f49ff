import type { Screen } from '../kit/full-screen.js';
import { nameOf } from '../kit/keys.js';
import { noticeLines } from '../kit/notice.js';
import { hintLine, Page, textColumns } from '../kit/page.js';
import { wrap } from '../kit/styled.js';
import { text } from './layout.js';
import type { Session } from './session.js';

/** A placeholder for a closed or loading screen. Swallows keys that would otherwise act on tabs. */
export const interlude = (session: Session, words: string): Screen => ({
  view(size) {
    const columns = textColumns(size);
    const body = wrap(text(words, 'warning'), columns);
    const footer = [...(session.notice ? noticeLines(session.notice, size) : []), hintLine([['esc', 'back']], columns)];
    return <Page {...{ size, body, footer }} header={[]} scroll={{ start: 0, end: 0, total: 0 }} />;
  },
  handle(inputs) {
    if (inputs.some((input) => ['Escape', 'C-c'].includes(nameOf(input)))) session.back();
  },
});

/** Opens the screen that `load` makes and returns it, unless the person has left by then. */
export async function openWhenLoaded<S extends Screen>(
  session: Session,
  load: () => Promise<S>,
): Promise<S | undefined> {
  const reading = interlude(session, 'Reading…');
  session.overlay = reading;
  const screen = await load().catch((error) => {
    if (session.overlay === reading) session.back();
    throw error;
  });
  if (session.overlay !== reading) return undefined;
  session.overlay = screen;
  session.terminal.redraw();
  return screen;
}
