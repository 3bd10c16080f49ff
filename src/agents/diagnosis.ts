// Names the rule of a profile that keeps it from finding a composer.
import { findComposer } from './composer.js';
import type { ScreenRules } from './profile.js';
import type { Screen } from './screen.js';

export interface Fault {
  rule: string;
  detail: string;
}

/** Each rule is relaxed in turn. The one without which the composer is found is the one at fault. */
const RELAXED: [rule: string, without: Partial<ScreenRules>, row: number][] = [
  ['cursor', { cursorVisible: false }, 0],
  ['top', { top: undefined }, -1],
  ['bottom', { bottom: undefined }, 1],
];

export function whyNoComposer(screen: Screen, rules: ScreenRules): Fault {
  const { rows, cursor } = screen;
  const quoted = (y: number) => JSON.stringify((rows[y]?.text ?? '').slice(0, 60));
  let relaxed = rules;
  for (const [rule, without, row] of RELAXED) {
    relaxed = { ...relaxed, ...without };
    if (!findComposer(screen, relaxed)) continue;
    if (row === 0) return { rule: `screen.${rule}`, detail: "the terminal's caret is hidden" };
    const y = cursor.y + row * (1 + rules.padding[row < 0 ? 0 : 1]);
    return {
      rule: `screen.${rule}`,
      detail: `it does not match the row ${row < 0 ? 'over' : 'under'} the composer, ${quoted(y)}`,
    };
  }
  const isLater = rows.slice(Math.max(0, cursor.y - 2), cursor.y).some(({ text }) => rules.prompt.test(text));
  const rule = isLater && !rules.prompt.test(rows[cursor.y]?.text ?? '') ? 'continuation' : 'prompt';
  return { rule: `screen.${rule}`, detail: `it does not match the caret's row, ${quoted(cursor.y)}` };
}

/** Undefined when the screen has an empty composer. */
export function whyNotEmpty(screen: Screen, rules: ScreenRules): Fault | undefined {
  const composer = findComposer(screen, rules);
  if (!composer) return whyNoComposer(screen, rules);
  if (composer.empty) return undefined;
  if (!composer.text)
    return {
      rule: 'screen.bottom',
      detail: 'with no rule under it and no placeholder, the composer is not known to be empty',
    };
  return {
    rule: 'screen.placeholder',
    detail: `${JSON.stringify(composer.text.trim().slice(0, 60))} is taken for a draft`,
  };
}
