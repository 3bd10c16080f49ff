import type { Screen } from '../kit/full-screen.js';
import { type Hint, hintLine, Page, textColumns } from '../kit/page.js';
import { truncate } from '../kit/styled.js';
import { cell, rule, text } from './layout.js';
import type { Session } from './session.js';

const KEYS: Hint[] = [
  ['↑ ↓ j k', 'choose a tab; also PageUp, PageDown, Home and End'],
  ['enter', 'go to it'],
  ['space', 'give its preview the whole screen, or the list back'],
  ['p', 'write it a prompt'],
  ['m', "edit, move, cancel or retry its messages, and its pool's"],
  ['b', "see its project's branches, to review, merge or comment on one"],
  ['P R', 'pause its queue; resume it, also at a limit or a loop'],
  ['l', 'read its last reply'],
  ['a', 'answer its survey, else the first that is open'],
  ['d', 'answer its dialog, else the first that is open'],
  ['t', "answer the runs' tasks that need you: reply, accept or drop"],
  ['r', 'restart it, afresh or in the same conversation'],
  ['x', 'close it'],
  ['n', 'switch its notifications on or off'],
  ['/', 'filter by name, group, agent, state, hold, mark or node'],
  ['q', 'leave'],
];

export const helpScreen = (session: Session): Screen => ({
  view(size) {
    const columns = textColumns(size);
    const lines = KEYS.map(([keys, action]) => truncate([...cell(text(keys, 'bold'), 10), ...text(action)], columns));
    const [header, footer] = [
      [rule(text('Keys', 'bold', 'accent'), columns)],
      [hintLine([['any key', 'back']], columns)],
    ];
    const body = lines.slice(0, Math.max(1, size.rows - 2));
    return <Page {...{ size, header, body, footer }} scroll={{ start: 0, end: 0, total: 0 }} />;
  },
  handle() {
    session.back();
  },
});
