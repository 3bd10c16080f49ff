import stripAnsi from 'strip-ansi';
import type { OwnText } from '../../messages/message.js';

export const NOTHING: OwnText = { text: '', exact: true };

const KEPT_CHARACTERS = 4096;
/** Enter, Ctrl-C and Ctrl-U each leave an empty line. */
const UP_TO_FRESH_LINE = /^.*[\r\x03\x15]/s;

/**
 * What is left unsent after a raw write. It is `exact` unless keys such as arrows or Tab were among the bytes.
 * A newline runs a shell's line, but only breaks a composer's.
 */
export function afterTyping(before: OwnText, bytes: Buffer, intoComposer: boolean): OwnText {
  const recent = bytes.subarray(-4 * KEPT_CHARACTERS).toString();
  const keys = intoComposer ? recent : recent.replaceAll('\n', '\r');
  const rest = keys.replace(UP_TO_FRESH_LINE, '');
  const base = rest === keys ? before : NOTHING;
  const text = (base.text + stripAnsi(rest).replace(/[^\P{Cc}\n]/gu, '')).slice(-KEPT_CHARACTERS);
  return { text, continues: keys.endsWith('\r'), exact: base.exact && !/[^\P{Cc}\n]/u.test(rest) };
}
