import { closest, distance } from 'fastest-levenshtein';
import { parse, TomlError } from 'smol-toml';
import type * as z from 'zod';
import { CsError } from '../protocol/errors.js';

/** Typing mistakes that are hard to see, and that the parser's own message would not explain. */
const UNSEEN = [
  [/[^\P{Zs} ]/u, 'there is a non-breaking or other special space'],
  [/[“”]/, 'there is a curly quote'],
  [/\r(?!$)/, 'the line ends in a carriage return alone'],
] as const;

/** `source` names the file in errors. */
export function parseToml(bytes: Uint8Array, source: string): Record<string, unknown> {
  try {
    return parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes).replaceAll('\r\n', '\n'));
  } catch (error) {
    if (!(error instanceof TomlError)) throw new CsError('failed', `${source} is not UTF-8 text; save it as UTF-8`);
    const line = new TextDecoder().decode(bytes).split('\n')[error.line - 1] ?? '';
    const cause =
      UNSEEN.find(([character]) => character.test(line.slice(Math.max(0, error.column - 2), error.column + 1)))?.[1] ??
      error.message.split('\n')[0]?.replace('Invalid TOML document: ', '');
    throw new CsError('failed', `${source}:${error.line}:${error.column}: invalid TOML (${cause}); correct that line`);
  }
}

/** The candidate that `word` is plausibly a slip for. */
export function nearest(word: string, candidates: string[]): string | undefined {
  if (candidates.length === 0) return undefined;
  const bare = (text: string) => text.toLowerCase().replace(/^@+/, '');
  const best = closest(bare(word), candidates.map(bare));
  return distance(bare(word), best) <= Math.max(2, word.length / 3)
    ? candidates.find((c) => bare(c) === best)
    : undefined;
}

/** The first thing wrong with a value, as "key: cause". */
export function describeProblem({ issues: [issue] }: z.ZodError): string {
  if (!issue) return 'invalid';
  const keyed = (...more: string[]) => [...issue.path, ...more].map(String).join('.');
  if (issue.code === 'unrecognized_keys') return `${keyed(...issue.keys.slice(0, 1))}: unknown key`;
  if (issue.message.endsWith('received undefined')) return `${keyed()}: is missing`;
  const cause = issue.code === 'invalid_key' ? issue.issues[0]?.message : issue.message.replace('Invalid input: ', '');
  return keyed() ? `${keyed()}: ${cause}` : `${cause}`;
}
