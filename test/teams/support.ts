import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { stringify } from 'smol-toml';

export const TEAM = ['terminal', 'team'];

export function git(world, dir, ...args) {
  const identity = ['-c', 'user.name=Tester', '-c', 'user.email=tester@example.com'];
  return execaSync('git', [...identity, ...args], { cwd: dir, env: world.env, extendEnv: false }).stdout;
}

export function commit(world, dir, file, text = 'text\n') {
  world.file(join(dir, file), text);
  git(world, dir, 'add', file);
  git(world, dir, 'commit', '-qm', `Add ${file}`);
}

export function withCheckout(world) {
  git(world, world.work, 'init', '-q');
  commit(world, world.work, 'src/main.txt');
  return world;
}

/** A member that is a stand-in agent, whose prompts `world.prompts(handle)` returns. */
export const agent = (world, handle, keys = {}) => ({ handle, command: world.standinCommand(handle), ...keys });

export const teamFile = (members, keys = {}) => stringify({ team_name: 'crew', ...keys, members });

/** Makes the team in the workspace's folder `team`. */
export const newTeam = (world, toml, ...flags) =>
  world.run([...TEAM, 'new', 'team', '--stdin', ...flags], { input: toml });

export const tabsOf = async (world) => Object.values((await world.json('t', 'list', '--all')).groups).flat();

export const outcomes = ({ host, members }) =>
  Object.fromEntries([host, ...members].map(({ handle, outcome }) => [handle, outcome]));

/** Each file's text by its name, and null for a folder. */
export function filesIn(dir) {
  const names = existsSync(dir) ? readdirSync(dir, { recursive: true }).sort() : [];
  const read = (path) => (statSync(path).isDirectory() ? null : readFileSync(path, 'utf8'));
  return Object.fromEntries(names.map((name) => [name, read(join(dir, name))]));
}

/** The labels of the panes in one window, row by row. */
export async function gridOf(world, pane) {
  const listed = await world.tmux('list-panes', '-t', pane, '-F', '#{pane_top} #{pane_left} #{pane_id}');
  const names = new Map((await tabsOf(world)).map((tab) => [tab.pane, tab.name]));
  const cells = listed.split('\n').map((line) => line.split(' '));
  cells.sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  const tops = [...new Set(cells.map(([top]) => top))];
  return tops.map((top) => cells.filter((cell) => cell[0] === top).map((cell) => names.get(cell[2])));
}
