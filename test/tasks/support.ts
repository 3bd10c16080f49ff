import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { newWorld } from '../support/index.js';
import { git, withCheckout } from '../teams/support.js';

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
