import type { Screen } from '../kit/full-screen.js';
import { nameOf } from '../kit/keys.js';
import { hintLine, Page, textColumns } from '../kit/page.js';
import { wrap } from '../kit/styled.js';
import { text } from './layout.js';
import type { Session } from './session.js';

/** In place of a question that was settled elsewhere. It waits for Esc, or keys meant for that would act on tabs. */
export const goneScreen = (session: Session, words: string): Screen => ({
  view(size) {
    const columns = textColumns(size);
    const [body, footer] = [wrap(text(words, 'warning'), columns), [hintLine([['esc', 'back']], columns)]];
    return <Page {...{ size, body, footer }} header={[]} scroll={{ start: 0, end: 0, total: 0 }} />;
  },
  handle(inputs) {
    if (inputs.some((input) => ['Escape', 'C-c'].includes(nameOf(input)))) session.back();
  },
});
