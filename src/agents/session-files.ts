// For agents that write each conversation to a file of its own, and do not say which process has which.
import { statSync } from 'node:fs';
import { outOfReach, unless } from '../base/system/expected.js';
import { modifiedAt } from '../base/system/files.js';
import type { Driver } from './driver.js';
import { fingerprint, promptStart, shownLast } from './fingerprint.js';
import { followLines, type LineParser, linesIn, unknownShape } from './json-lines.js';
import type { AgentProcess } from './process.js';

const MOST_CANDIDATES = 20;
const TAIL_BYTES = 256 * 1024;
/** File times are coarse on some systems. */
const SLACK_MS = 2000;

interface SessionFiles<Line> {
  /** Each conversation of the agent's directory, by its id. */
  list(agent: AgentProcess): Map<string, string>;
  newParser(): LineParser<Line>;
  /** What its screen says while it is in a new conversation. */
  afresh: RegExp;
}

export function bySessionFiles<Line>({
  list,
  newParser,
  afresh,
}: SessionFiles<Line>): Pick<Driver, 'current' | 'candidates' | 'anonymous' | 'read' | 'hasHistory'> {
  function lastPromptIn(file: string): string | undefined {
    const size = unless(outOfReach, () => statSync(file).size) ?? 0;
    const parse = newParser();
    const events = linesIn<Line>(file, Math.max(0, size - TAIL_BYTES), TAIL_BYTES).flatMap(
      (line) => unless(unknownShape, () => parse(line)) ?? [],
    );
    return events
      .flatMap((event) => (event.type === 'prompt' && event.by === 'user' ? promptStart(event.text) : []))
      .at(-1);
  }
  const newestFirst = (agent: AgentProcess) =>
    [...list(agent)].map(([id, file]) => ({ id, file, at: modifiedAt(file) })).sort((a, b) => b.at - a.at);

  return {
    async current(agent, { known, taken, shown }) {
      const [before, ...after] = (await shown()).split(afresh);
      const free = newestFirst(agent).filter(({ id }) => id === known || !taken.has(id));
      const prompts = free.slice(0, MOST_CANDIDATES).map(({ id, file }) => ({ id, prompt: lastPromptIn(file) }));
      const fitting = shownLast(prompts, fingerprint(after.at(-1) ?? before ?? ''), ({ prompt }) => prompt);
      if (fitting.length > 0) return fitting.some(({ id }) => id === known) ? known : fitting[0]?.id;
      // If a long turn had scrolled the prompt out of view, the `afresh` words would be gone too.
      return after.length > 0 && prompts.some(({ id, prompt }) => id === known && prompt) ? undefined : known;
    },
    candidates: async (agent, since) => newestFirst(agent).flatMap(({ id, at }) => (at >= since - SLACK_MS ? id : [])),
    anonymous: true,
    read: (agent, id, since) => followLines(() => list(agent).get(id), since, newParser),
    hasHistory: (agent, id) => list(agent).has(id),
  };
}
