// A pattern from the config can backtrack without end, and the daemon has only one thread for every tab.
import { createContext, Script } from 'node:vm';
import { errorCode } from '../protocol/errors.js';

const LONGEST_MS = 50;
const MOST_TRIES = 20;
const CALL = new Script('run()');
let context: { run?: () => unknown } | undefined;

/** Undefined when it ran out of time. Time in which other programs had the processor does not count. */
export function inTime<T>(run: () => T, longestMs = LONGEST_MS): { result: T } | undefined {
  context ??= createContext({});
  context.run = run;
  const before = process.cpuUsage();
  for (let tries = 0; tries < MOST_TRIES && process.cpuUsage(before).user < 1000 * longestMs; tries++) {
    try {
      return { result: CALL.runInContext(context, { timeout: longestMs }) };
    } catch (error) {
      if (errorCode(error) !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    }
  }
  return undefined;
}

/** Once a match has taken too long, the pattern reports that and matches nothing from then on. */
class BoundedPattern extends RegExp {
  private givenUp = false;

  constructor(
    source: string,
    private readonly onTooSlow: () => void,
  ) {
    super(source, 'mu');
  }

  override exec(text: string): RegExpExecArray | null {
    const done = this.givenUp ? { result: null } : inTime(() => super.exec(text));
    if (done) return done.result;
    this.givenUp = true;
    this.onTooSlow();
    return null;
  }
}

/** Test strings that expose most backtracking patterns when the profile is loaded. */
const RUNS = ['a', 'A', '1', ' ', 'a ', '─', '-', 'a\n', 'a/'].map((unit) => `${unit.repeat(60)}\0\n\0`);

const alternatives = (sources: string[]) => sources.map((source) => `(?:${source})`).join('|');

export const trustedPattern = (sources: string[]): RegExp => new RegExp(alternatives(sources), 'mu');

export function boundedPattern(sources: string[], onTooSlow: () => void): RegExp {
  const pattern = new BoundedPattern(alternatives(sources), onTooSlow);
  const starts = new Set(sources.map((source) => source.match(/^\^?([^\\[({.*+?|$]*)/u)?.[1] ?? ''));
  for (const start of starts) for (const run of RUNS) pattern.test(start + run);
  return pattern;
}
