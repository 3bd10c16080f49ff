import { CsError } from '../../protocol/errors.js';
import { MAX_MESSAGE_BYTES } from '../../protocol/limits.js';
import type { Message } from './message.js';

export function checkSize(bytes: number): void {
  if (bytes <= MAX_MESSAGE_BYTES) return;
  throw new CsError(
    'usage',
    'the message is over the limit of 1 MiB; save it to a file and send the path, or use --attach',
  );
}

const pokePrefix = (from: string) => `[from ${from}] `;

export const looksLikePoke = (prompt: string): boolean => /^\[from .+?\] /.test(prompt);

/** A last word that would make Enter open a picker or break the line. */
const SPECIAL_ENDING = /(\\|(^|\s)[@$:]\S*)$/;

/** The bytes to paste. A poke's prefix and final space keep anything in it from being a command. */
export function bodyOf(kind: Exclude<Message['kind'], 'raw'>, text: string, from: string): string {
  const clean = text.replace(/[^\P{Cc}\t\n]/gu, '');
  if (kind === 'poke') return `${pokePrefix(from)}${clean} `;
  return kind === 'verbatim' && SPECIAL_ENDING.test(clean.slice(-1000)) ? `${clean} ` : clean;
}

export function textOfBody({ kind, from }: Pick<Message, 'kind' | 'from'>, body: string): string {
  return kind === 'poke' ? body.slice(pokePrefix(from).length, -1) : body;
}

/** `/compact` and `!ls` may start no turn, and leave nothing in a transcript. */
export const isCommand = ({ kind, attempt }: Pick<Message, 'kind' | 'attempt'>, body: string): boolean =>
  !!attempt?.clears || (kind === 'verbatim' && /^\s*([/!]|$)/.test(body));
