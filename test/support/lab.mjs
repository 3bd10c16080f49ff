// For code that runs inside the lab (test/lab/README.md), where the real agents talk to the mock model.
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { readJsonLines, until, World } from './world.mjs';

export const AGENTS = ['claude', 'codex', 'gemini'];

/** Its workspace is the directory that every agent already trusts. */
export function labWorld(env = {}) {
  if (!process.env.LAB_WORK) throw new Error('this must run inside the lab; use `npm run test:agents`');
  const world = new World({ work: process.env.LAB_WORK, env: { TMPDIR: process.env.TMPDIR, ...env } });
  mkdirSync(join(world.home, '.config'));
  // The agents' wrappers set the lab's HOME, which a `cs` run by an agent then inherits.
  symlinkSync(join(process.env.HOME, '.config/opencode'), join(world.home, '.config/opencode'));
  world.env.XDG_CONFIG_HOME = join(world.home, '.config');
  world.env.XDG_STATE_HOME = join(world.home, '.local/state');
  return world;
}

export const modelEvents = () => readJsonLines(process.env.LAB_LOG);

/** The log is shared by every test, so each marks its prompts with a word of its own. */
export const newMark = () => `k${Math.random().toString(36).slice(2, 9)}`;

/** Lets a turn with `[[await MARK]]` go on. */
export const release = (mark) => writeFileSync(join(dirname(process.env.LAB_LOG), mark), '');

/** The turns whose prompt holds `mark`, each with its `end` once it has one. */
export function turnsWith(mark) {
  const events = modelEvents();
  const starts = events.filter(({ event, text }) => event === 'turn_start' && text.includes(mark));
  return starts.map((start) => ({
    ...start,
    end: events.find(({ event, turn }) => event === 'turn_end' && turn === start.turn),
  }));
}

export const untilTurns = (mark, count) =>
  until(() => turnsWith(mark).length >= count && turnsWith(mark), `${count} turns marked ${mark}`, 120_000);
