import type { SurveyView } from '../../../protocol/surveys.js';
import type { Viewport } from '../kit/editor/state.js';
import { type Hint, hintLine, textColumns } from '../kit/page.js';
import { hanging, type Line, type Style, span, spread, styled, wrapWithin } from '../kit/styled.js';
import { sanitisedLine } from '../kit/text.js';

const MARKER_COLUMNS = '❯ [1] '.length;

export const gapIn = ({ rows }: Viewport): Line[] => (rows >= 12 ? [[]] : []);

export function surveyHeader({ title, from, tab }: SurveyView, waiting: number, size: Viewport): Line[] {
  const width = textColumns(size);
  const asker = [span(sanitisedLine(from), 'bold'), span(' asks', 'muted')];
  if (tab !== from && (size.columns >= 50 || waiting === 0)) asker.push(span(` in ${sanitisedLine(tab)}`, 'muted'));
  const more = waiting > 0 ? [span(`${waiting} more waiting`, 'warning')] : [];
  const heading = title
    ? wrapWithin([span(sanitisedLine(title), 'bold', 'accent')], width, size.rows >= 12 ? 3 : 1)
    : [];
  return [...heading, spread(asker, more, width), ...gapIn(size)];
}

/** The options, and the follow-up after them. With no `selected`, they are greyed. */
export function choiceLines(
  { options, followup }: Pick<SurveyView, 'options' | 'followup'>,
  selected: number | undefined,
  size: Viewport,
): Line[] {
  const labels = [...options.map(sanitisedLine), ...(followup ? ['Write an answer…'] : [])];
  const draw = (rowsFor: (index: number) => number) =>
    labels.flatMap((label, index) => {
      const chosen = index === selected;
      const styles: Style[] = chosen ? ['accent', 'bold'] : selected === undefined ? ['muted'] : [];
      const key = `[${index < options.length ? index + 1 : 'F'}] `;
      const rows = wrapWithin([span(label, ...styles)], textColumns(size) - MARKER_COLUMNS, rowsFor(index));
      return hanging(rows, styled([span(chosen ? '❯ ' : '  '), span(key)], chosen ? 'accent' : 'muted'));
    });
  const room = Math.floor(size.rows / 2);
  const whole = draw(() => size.rows);
  return whole.length <= room
    ? whole
    : draw((index) => (index === selected ? Math.max(2, room - labels.length + 1) : 1));
}

export function surveyHints({ options }: SurveyView, scrolls: boolean, canLeave: boolean, size: Viewport): Line {
  const digits = ['f', '1'][options.length] ?? `1-${options.length}`;
  const scroll: Hint = size.columns < 60 ? ['pgdn', 'more'] : ['pgup/pgdn', 'scroll'];
  const hints: Hint[] = [
    [digits, 'answer'],
    ['↑↓ enter', 'choose'],
    ...(scrolls ? [scroll] : []),
    ['esc', 'dismiss'],
    ...(canLeave ? [['q', 'leave'] satisfies Hint] : []),
  ];
  return hintLine(hints, textColumns(size), [digits, 'esc', 'q', scroll[0], '↑↓ enter']);
}
