import { readFileSync } from 'node:fs';
import type { Command } from 'commander';
import { join as shellJoin } from 'shlex';
import { csCommand, templatePath } from '../../../base/system/installation.js';
import { oneLine } from '../../../protocol/text.js';
import { type Candidate, expectationAfter } from './expectation.js';
import { namesOf } from './names.js';
import { quoteForBash, splitTyped } from './words.js';

export type Shell = 'bash' | 'zsh' | 'fish';

export function completionScript(shell: Shell): string {
  return readFileSync(templatePath('completion', `cs.${shell}`), 'utf8').replace('{{cs}}', () =>
    shellJoin(csCommand()),
  );
}

/** bash replaces only `word`, which starts after the last `=`, `:`, `@` or opening quote. */
function forBash(line: string, word: string): (candidate: Candidate) => string {
  const kept = splitTyped(line.slice(0, line.length - word.length));
  return ({ value }) => quoteForBash(value.slice(kept.words.at(-1)?.length), kept.quote);
}

const forZsh = ({ value, description }: Candidate) =>
  value.replace(/[\\:]/g, '\\$&') + (description ? `:${oneLine(description)}` : '');

const forFish = ({ value, description }: Candidate) => `${value}\t${oneLine(description ?? '')}`;

/** For the scripts: a line that says `files`, `dirs` or `words`, then any words, in that shell's own form. */
export async function completions(program: Command, shell: Shell, line: string, word: string): Promise<string> {
  const [, ...before] = splitTyped(line).words;
  const current = before.pop() ?? '';
  const { wants, lead, given } = expectationAfter(program, before, current);
  if (wants === 'files' || wants === 'dirs') return `${wants}\n`;
  const all = Array.isArray(wants) ? wants : await namesOf(wants, given);
  const candidates = all.map((candidate) => ({ ...candidate, value: lead + candidate.value }));
  // zsh and fish match for themselves, in whatever loose ways the user has set.
  const lines =
    shell === 'bash'
      ? candidates.filter(({ value }) => value.startsWith(current)).map(forBash(line, word))
      : candidates.map(shell === 'zsh' ? forZsh : forFish);
  return ['words', ...lines, ''].join('\n');
}
