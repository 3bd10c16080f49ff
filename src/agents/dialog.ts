import { findComposer } from './composer.js';
import { findChoices } from './dialog-choices.js';
import type { Profile } from './profile.js';
import { type Row, type Screen, textOf } from './screen.js';

export interface Dialog {
  /** What it asks, in the lines in which it is drawn. */
  text: string;
  /** The labels on the screen. Empty when it is no list of choices. */
  options: string[];
  /** What is said of each option, or nothing. */
  descriptions: string[];
  /** The index of the option that Enter would choose. Undefined when the keyboard is not on the list. */
  selected?: number;
  /** The pane does not show all of the text, or not every option. */
  cutOff: boolean;
  /** The options are side by side. */
  across: boolean;
  /** The rows of the screen that it takes, down to its last option. */
  top: number;
  bottom: number;
}

const RULE = /^\s*[─▔━═]{8,}/u;
const DECORATION = /^[\s─▔━═╌╭╮╰╯│▲▼]*$/u;
const LEFT_EDGE = /^(\s*)([│┃])/u;
const HIDES_SOMETHING = /…|\.\.\.$|\blines? hidden\b|\bmore lines?\b|^\s*[▲▼]\s*$|^\s*[↑↓] +\d+\. /mu;
/** How many rows are reported of a dialog that has no list. */
const LAST_ROWS = 12;
/** Opencode's frame with buttons grows no taller, and drops the rest of a command with no sign of it. */
const FULL_FRAME_ROWS = 15;

const indentOf = (line: string) => line.search(/\S/);

/** Columns stay where they are. */
const withoutEdges = (row: Row): Row => ({
  ...row,
  text: row.text.replace(/^[\s│┃]+/u, (edge) => ' '.repeat(edge.length)).replace(/[\s│]+$/u, ''),
});

/** The first row of the dialog whose options begin at `first`. Undefined when that is off the screen. */
function topOf(rows: Row[], first: number): number | undefined {
  const above = rows.slice(0, first).map((row) => row.text);
  const after = (found: number) => (found < 0 ? undefined : found + 1);
  const edge = rows[first]?.text.match(LEFT_EDGE)?.[0];
  if (edge) return after(above.findLastIndex((line) => !line.startsWith(edge)));

  const asking = above.findLastIndex((line) => line !== '');
  const isOutside = (line: string) => RULE.test(line) || (indentOf(line) === 0 && !DECORATION.test(line));
  if (isOutside(above[asking] ?? '')) return after(above.slice(0, asking).lastIndexOf('')) ?? 0;
  const outside = above.findLastIndex(isOutside);
  if (RULE.test(above[outside] ?? '')) return outside + 1;
  // With no frame, two blank rows separate the dialog from the conversation. Later pairs are inside the dialog.
  const gap = above.findIndex((line, y) => y > outside && y < asking && line === '' && above[y + 1] === '');
  return after(gap) ?? after(outside) ?? (above[0] === '' ? 0 : undefined);
}

function wordsOf(rows: Row[]): string {
  const lines = rows.map(({ text }) => text).filter((line) => !DECORATION.test(line));
  const margin = Math.min(...lines.map(indentOf));
  return lines.map((line) => line.slice(margin)).join('\n');
}

/** Reads the dialog on a screen by its shape, whatever its words. Undefined when the screen shows a composer and no dialog. */
export function readDialog(screen: Screen, { screen: rules }: Profile): Dialog | undefined {
  const composer = rules && findComposer(screen, rules);
  const overComposer = composer?.above.filter((row) => row.text).slice(-2) ?? [];
  if (composer && !rules.dialog_above?.test(textOf(overComposer))) return undefined;

  const framed = composer?.above ?? screen.rows;
  const rows = framed.map(withoutEdges);
  const choices = findChoices(rows, framed);
  if (!choices) {
    const bottom = rows.findLastIndex(({ text }) => !DECORATION.test(text));
    const top = Math.max(0, bottom + 1 - LAST_ROWS, topOf(framed, bottom) ?? 0);
    const text = wordsOf(rows.slice(top, bottom + 1));
    return { text, options: [], descriptions: [], cutOff: false, across: false, top, bottom };
  }

  const { first, last: bottom, selected, ...list } = choices;
  const top = topOf(framed, first);
  const isFull = list.across && framed.slice(top).filter(({ text }) => LEFT_EDGE.test(text)).length >= FULL_FRAME_ROWS;
  return {
    text: wordsOf(rows.slice(top, first)),
    ...list,
    selected: composer ? undefined : selected,
    cutOff: top === undefined || isFull || HIDES_SOMETHING.test(textOf(rows.slice(top, bottom + 2))),
    top: top ?? 0,
    bottom,
  };
}

const CHECKBOX = /^\[.?\] /u;
const FREE_TEXT = /^(Type something|Type your own|Enter a custom value)/;

/** Why arrows and Enter cannot choose the option at `index`, if they cannot. */
export function whyNotChosen({ options, selected }: Dialog, index: number): string | undefined {
  const label = options[index];
  if (label === undefined) return options.length > 0 ? 'it has no such option' : 'its dialog has no list of options';
  if (selected === undefined) return 'the keyboard is not on its options (unsent text may have it)';
  if (CHECKBOX.test(label)) return 'its dialog takes several choices';
  return FREE_TEXT.test(label) ? 'that option takes text' : undefined;
}
