/** The marks that make a terminal show text in another order. */
export const REORDERING = /[\u202a-\u202e\u2066-\u2069]/g;

/** Text from another party, made safe to print on one line. */
export const oneLine = (text: string): string =>
  text
    .replace(/\s*\n\s*/g, ' ')
    .replace(/\p{Cc}/gu, ' ')
    .replace(REORDERING, '');

/** For comparing text that a program may have wrapped, indented or normalised. */
export const squeeze = (text: string): string => text.normalize('NFC').replace(/\s|\p{Cf}|\ufe0f/gu, '');

/** Not secret, only unique: node:crypto would slow every command. */
export function randomId(length = 10): string {
  let id = '';
  while (id.length < length) id += Math.random().toString(36).slice(2, 8);
  return id.slice(0, length);
}

/** What `cs profile learn` and `check` type. No agent has a key on these letters. */
export const PROBE = 'λξψφ';
export const LEARNING_PROMPT = 'Reply with the word OK, and use no tool.';

/** What is left of a tab's name that is safe in a file's name and a branch's. */
export function slugOf(name: string): string {
  const words = name.match(/[\p{L}\p{M}\p{N}_]+/gu) ?? ['tab'];
  return [...words.join('-')].slice(0, 48).join('');
}
