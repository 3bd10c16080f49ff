import { statSync } from 'node:fs';
import { malformed, outOfReach, unless } from '../../base/system/expected.js';
import { readRange } from '../../base/system/files.js';
import { squeeze } from '../../protocol/text.js';
import type { Outcome } from '../screen-outcome.js';
import type { FoundTurn, TurnQuery } from './adapter.js';

export type Step =
  /** `joins` marks a prompt that can enter a turn already under way. */
  | { prompt: string; joins?: boolean }
  /** The turn goes on, so whatever was said before is not its reply. */
  | { working: true }
  | { outcome: Outcome; final?: boolean };

/** Turns one line of an agent's JSONL transcript into a step. It may throw on a shape that it does not know. */
export type StepReader<Line> = (line: Line) => Step | undefined;

const FIRST_WINDOW = 256 * 1024;
const LARGEST_WINDOW = 256 * 1024 * 1024;

type Stamped = { timestamp?: string };

const timeOf = (line: Stamped) => Date.parse(line.timestamp ?? '');

/** Reads back from the end only as far as `since`: a transcript can be hundreds of megabytes. */
function linesSince<Line>(file: string, since: number): Line[] {
  const { size } = statSync(file);
  for (let window = FIRST_WINDOW; ; window *= 4) {
    const start = Math.max(0, size - window);
    const texts = readRange(file, start, size - start)
      .toString()
      .split('\n');
    const lines = texts.flatMap((text) => unless(malformed, (): Line & Stamped => JSON.parse(text)) ?? []);
    const reachesBack = start === 0 || window >= LARGEST_WINDOW || lines.some((line) => timeOf(line) < since);
    if (reachesBack) return lines.filter((line) => timeOf(line) >= since);
  }
}

/** Gemini completes `@` paths in a prompt, and every agent trims or wraps it. */
export const fingerprint = (prompt: string): string => squeeze(prompt.replace(/@\S*/g, ''));

export function followTurn(steps: Step[], prompt: string): { outcome?: Outcome } | undefined {
  const wanted = fingerprint(prompt);
  const start = steps.findIndex((step) => 'prompt' in step && fingerprint(step.prompt).includes(wanted));
  if (start < 0) return undefined;
  let outcome: Outcome | undefined;
  for (const step of steps.slice(start + 1)) {
    if ('prompt' in step && !step.joins) return { outcome: outcome ?? { failure: 'interrupted' } };
    outcome = 'outcome' in step ? step.outcome : undefined;
    if ('outcome' in step && step.final) break;
  }
  return { outcome };
}

export function findInTranscripts<Line>(
  candidates: string[],
  query: TurnQuery,
  read: StepReader<Line>,
): FoundTurn | undefined {
  // File times are coarser than the clock.
  const touched = (file: string) => (unless(outOfReach, () => statSync(file).mtimeMs) ?? 0) >= query.since - 2000;
  for (const transcript of query.transcript ? [query.transcript] : candidates.filter(touched)) {
    const lines = unless(outOfReach, () => linesSince<Line>(transcript, query.since)) ?? [];
    const turn = followTurn(
      lines.flatMap((line) => unless(outOfReach, () => read(line)) ?? []),
      query.prompt,
    );
    if (turn) return { transcript, ...turn };
  }
  return undefined;
}

export type Parts = string | { text?: string; thought?: boolean }[];

export const textOfParts = (parts: Parts): string =>
  typeof parts === 'string' ? parts : parts.map((part) => (part.thought ? '' : (part.text ?? ''))).join('');
