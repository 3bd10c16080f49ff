import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { newWorld, until } from '../support/index.js';
import { inMain } from '../tasks/support.js';
import { commit, withCheckout } from '../teams/support.js';

/** A repository whose check, `sh check`, fails while there is a file `red`. */
export function project(files = {}, world = newWorld()) {
  world.file(
    join(world.home, '.gitconfig'),
    '[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n',
  );
  withCheckout(world);
  for (const [file, text] of Object.entries({ check: 'test ! -e red', ...files }))
    commit(world, world.work, file, text);
  return world;
}

let scripts = 0;

/**
 * An item whose agent runs `script` and signs off. It is given the task again in each new conversation, so the script
 * can tell a later turn only by the files that it finds. The item's text names no file.
 */
export function item(world, key, script = `echo ${key} >>${key}`, { says = `DONE: Do ${key}`, more = [] } = {}) {
  const run = `sh ${world.file(`run-act-${++scripts}`, script)} >/dev/null 2>&1`;
  const lines = [
    `- [ ] Do ${key}.`,
    `[[do ${run}]] [[then ${run}]] [[say ${says}]] [[later ${says}]]`,
    `key: ${key}`,
    ...more,
  ];
  return lines.join('\n  ');
}

export const listOf = (world, ...items) => world.file('TODO.md', `${items.join('\n')}\n`);

export const onStandIns = (world) => ['--agent', world.standinCommand('w'), '--permissions', 'own'];

export const startRun = (world, file, ...flags) =>
  world.run(['run', file, '--check', 'sh check', ...onStandIns(world), ...flags]);

/** Runs it until it is at rest, and returns its view with `exitCode`. */
export async function runOf(world, file, ...flags) {
  const { stdout, stderr, exitCode } = await startRun(world, file, '--json', ...flags);
  const view = JSON.parse(stdout);
  if (!view.tasks) throw new Error(stderr);
  return { ...view, exitCode, stderr };
}

export const statesOf = ({ tasks, error }) =>
  !tasks
    ? error
    : Object.fromEntries(tasks.map(({ key, state, reason }) => [key, reason ? `${state} (${reason})` : state]));

export const currentRun = async (world, name = 'todo') =>
  (await world.json('report')).runs.find((run) => run.name === name);

export const untilRun = (world, holds, name = 'todo', ms = 60_000) =>
  until(
    async () => {
      const run = await currentRun(world, name);
      if (holds(run)) return run;
      throw new Error(JSON.stringify({ ...statesOf(run), problems: run.problems }));
    },
    `the run to be ${holds}`,
    ms,
  );

export const untilAtRest = (world, name = 'todo') => untilRun(world, ({ state }) => state !== 'working', name);

/** The subjects of the run's commits, oldest first. */
export const landedOn = (world, branch = 'cs/todo') =>
  inMain(world, 'log', '--reverse', '--format=%s', `main..${branch}`).split('\n').filter(Boolean);

/** The tasks that agents were given from the start, by key. */
export const begun = (world) =>
  world.prompts('w').flatMap((text) => text.match(/^\[from \w+\] Do ([\w-]+)\./)?.[1] ?? []);

export async function expectNothingLeft(world, keptWorktrees = 0) {
  const folder = join(world.home, '.local/share/cs-tmux');
  expect({
    tabs: (await world.json('t', 'list', '--all')).groups,
    worktrees: inMain(world, 'worktree', 'list').split('\n').length - 1,
    folders: existsSync(folder) ? readdirSync(folder).filter((name) => name.startsWith('cs-task-')).length : 0,
  }).toEqual({ tabs: {}, worktrees: keptWorktrees, folders: keptWorktrees });
}
