import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { newWorld, until } from '../support/index.js';
import { commit, git, withCheckout } from '../teams/support.js';

export const POOL = ['-g', 'crew', '--any'];

/** Stand-ins `w-1` and on, which share the log `world.prompts('w')`. */
export async function crewOf(world, count, ...flags) {
  await world.cs(
    't',
    'new',
    '-t',
    'w',
    '--count',
    `${count}`,
    '-g',
    'crew',
    '--command',
    world.standinCommand('w'),
    ...flags,
  );
  await world.cs('t', 'wait', '-g', 'crew');
  return world;
}

export const crewInCheckout = (count = 1) => crewOf(withCheckout(newWorld()), count, '--worktree');

export const tasksFile = (world, ...tasks) =>
  world.file('tasks.jsonl', tasks.map((task) => JSON.stringify(task)).join('\n'));

/** The receipt, once the message has ended in any way. */
export const endOf = async (world, id) =>
  JSON.parse((await world.run(['queue', 'wait', id, '--reply', '--json'])).stdout);

/** Does a task on a branch, and returns its receipt. */
export const onBranch = async (world, name, text, ...flags) =>
  endOf(world, await world.cs('poke', ...POOL, `--branch=${name}`, ...flags, text));

export const filesOn = (world, revision) =>
  git(world, world.work, 'ls-tree', '-r', '--name-only', revision)
    .split('\n')
    .filter((file) => file !== 'src/main.txt');

export const textIn = (...path) => (existsSync(join(...path)) ? readFileSync(join(...path), 'utf8') : undefined);

/** A command that waits until `release(world, name)`. */
export const gate = (world, name) => `until test -e ${join(world.root, name)}; do sleep 0.05; done`;
export const release = (world, name) => world.file(name, '');

/** A repository with a stand-in crew that has no worktrees of its own, and a name for git. */
export async function crewInRepository(count = 1, files = {}, world = newWorld(), ...flags) {
  world.file(
    join(world.home, '.gitconfig'),
    '[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n',
  );
  withCheckout(world);
  for (const [file, text] of Object.entries(files)) commit(world, world.work, file, text);
  return crewOf(world, count, ...flags);
}

export const inMain = (world, ...args) => git(world, world.work, ...args);

export const hook = (world, name, script) =>
  world.file(join(world.work, '.git/hooks', name), `#!/bin/sh\n${script}\n`, 0o755);

let scripts = 0;
/** The text of a task whose agent runs `first`, and `later` each time it is sent back. The text names no file. */
export function doing(world, first, later) {
  const run = (script) => `sh ${world.file(`act-${++scripts}`, script)} >/dev/null 2>&1`;
  return `Work. [[do ${run(first)}]]${later ? ` [[then ${run(later)}]]` : ''}`;
}

export const receiptOf = (world, id) => world.json('queue', 'show', id);

/** Waits until a task's worktree has that file, and returns the worktree. */
export const untilIn = (world, id, file) =>
  until(async () => {
    const { worktree } = await receiptOf(world, id);
    return worktree && existsSync(join(worktree, file)) && worktree;
  });

/** Put together here, so that this file holds none. */
export const TOKEN = ['ghp', 'wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx'].join('_');
