import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { labWorld, newMark, playModel, turnsWith } from '../support/lab.mjs';
import { Sshd } from '../support/sshd.mjs';
import { ROOT, until, World } from '../support/world.mjs';
import { cpuMs, inWorld, median, timed } from './measure.mjs';

const SECONDS = [4, 8, 24];
const CHECK = 'test ! -e red';

const git = (world, dir, ...args) => execFileSync('git', args, { cwd: dir, env: world.env, encoding: 'utf8' }).trim();

function makeRepository(world, dir) {
  world.file(join(dir, 'README.md'), 'A project.\n');
  for (const args of [
    ['init', '-q', '-b', 'main'],
    // The lab's agents have homes of their own, so the author is named in the repository.
    ['config', 'user.name', 'Tester'],
    ['config', 'user.email', 'tester@example.com'],
    ['add', '.'],
    ['commit', '-qm', 'Begin'],
  ])
    git(world, dir, ...args);
  world.work = dir;
}

async function projectOnClaude(world) {
  makeRepository(world, join(world.root, 'project'));
  await world.open('once', '--command', 'claude');
  await until(async () => {
    for (const { id, options } of await world.json('dialog', 'list'))
      await world.run(['dialog', 'answer', id, `${options.findIndex((option) => /^Yes/.test(option)) + 1}`]);
    return (await world.tab('once')).state === 'idle';
  });
  await world.cs('t', 'close', '-t', 'once');
}

const twelveTasks = (mark, andThen = '') =>
  Array.from(
    { length: 12 },
    (_, at) =>
      `${mark}_${at}_ [[sleep ${1000 * SECONDS[at % 3]}]] [[do touch f${at}${andThen}]] [[say DONE: Add f${at}]]`,
  );

function expectTwelve(world, revision) {
  const made = git(world, world.work, 'ls-tree', '--name-only', revision).match(/^f\d+$/gm) ?? [];
  if (made.length !== 12) throw new Error(`${made.length} of the twelve tasks are on ${revision}`);
}

/** The whole command, preflight included, and the gaps between one task's end and the next one's prompt. */
async function nightOnCs(world, ...flags) {
  const mark = newMark();
  const stop = playEach(mark);
  const file = world.file(
    'TODO.md',
    twelveTasks(mark)
      .map((text) => `- [ ] ${text}`)
      .join('\n'),
  );
  const ms = await timed(() => world.cs('run', file, '--check', CHECK, '--agent', 'claude', ...flags)).finally(stop);
  expectTwelve(world, 'cs/todo');
  return { ms, mark };
}

/** After a command, the lab's model says what it is told to only in a script. */
const playEach = (mark) => playModel(mark, []);

async function gapsIn(world, mark) {
  const { tasks } = (await world.json('report')).runs[0];
  const receipts = await Promise.all(tasks.map(({ id }) => world.json('queue', 'show', id)));
  const sorted = (times) => times.sort((a, b) => a - b);
  const prompts = sorted(turnsWith(mark).map(({ time }) => time)).slice(3);
  const since = (ends) => median(prompts.map((prompt, at) => prompt - sorted(ends)[at]));
  return {
    afterLanding: since(receipts.map(({ finished_at }) => Date.parse(finished_at))),
    afterReply: since(turnsWith(mark).map(({ end }) => end.time)),
  };
}

/** The whole command again, with the push before it and the fetch after. */
function nightOnNode(there) {
  return inWorld(new World(), async (here) => {
    await projectOnClaude(there);
    here.work = join(here.root, 'clone');
    git(here, here.root, 'clone', '-q', there.work, here.work);
    const sshd = await Sshd.start(there);
    try {
      await sshd.addTo(here, 'box');
      return (await nightOnCs(here, '--node', 'box', '--remote-dir', there.work)).ms;
    } finally {
      await sshd.stop();
    }
  });
}

async function nightOnRalphy(world) {
  const tasks = twelveTasks(newMark(), ' && git add f* && git commit -qm work');
  const yaml = tasks.map((title) => `  - title: ${JSON.stringify(title)}\n    parallel_group: 1\n`).join('');
  makeRepository(world, join(world.root, 'project'));
  world.file(join(world.work, 'tasks.yaml'), `tasks:\n${yaml}`);
  git(world, world.work, 'add', '.');
  git(world, world.work, 'commit', '-qm', 'List the tasks');
  const ralphy = [process.execPath, join(ROOT, '.cache/ralphy/node_modules/ralphy-cli/bin.js')];
  // It starts claude with a flag that claude refuses to root.
  const asUser = process.getuid() === 0 ? ['unshare', '--map-user=1000', '--map-group=1000'] : [];
  const [program, ...args] = [...asUser, ...ralphy, '--yaml', 'tasks.yaml', '--parallel', '--max-parallel', '3'];
  const ms = await timed(() => execFileSync(program, args, { cwd: world.work, env: world.env }));
  expectTwelve(world, 'main');
  return ms;
}

/** For each task: the time, and the processor time of the daemon with its git. */
async function costOf(world, count) {
  makeRepository(world, world.work);
  const items = Array.from(
    { length: count },
    (_, at) => `- [ ] Task ${at} [[do touch f${at}]] [[say DONE: Add f${at}]]`,
  );
  const run = [
    'run',
    world.file('TODO.md', items.join('\n')),
    '--check',
    CHECK,
    '--agent',
    world.standinCommand('w'),
    '--permissions',
    'own',
  ];
  await world.cs(...run, '--detach');
  const { pid } = await world.daemon();
  const before = cpuMs(pid);
  const ms = await timed(() => world.cs(...run));
  return { ms: ms / count, cpu: (cpuMs(pid) - before) / count };
}

export default async function* () {
  const here = await inWorld(labWorld(), async (world) => {
    await projectOnClaude(world);
    const { ms, mark } = await nightOnCs(world);
    return { ms, ...(await gapsIn(world, mark)) };
  });
  yield { measure: "From one task's end to the next one's prompt, on claude", value: here.afterLanding, target: 2000 };
  yield { measure: "The same from the agent's reply, with the commit and the check", value: here.afterReply };
  const ralphy = await inWorld(labWorld(), nightOnRalphy);
  yield {
    measure: 'Twelve tasks of 4, 8 and 24 s on three claudes',
    value: here.ms,
    baseline: ralphy,
    against: 'ralphy 4.7.2',
    target: 0.7,
  };

  const onNode = await inWorld(labWorld(), nightOnNode);
  yield {
    measure: 'The same night on a node, over loopback',
    value: onNode,
    baseline: here.ms,
    against: 'on this machine',
    target: 1.1,
  };

  const [few, many] = [
    await inWorld(new World(), (world) => costOf(world, 20)),
    await inWorld(new World(), (world) => costOf(world, 200)),
  ];
  yield { measure: 'Each task of a run of 200', value: many.ms, baseline: few.ms, against: 'of 20', target: 1 };
  yield { measure: "The daemon's processor time for each", value: many.cpu, baseline: few.cpu, against: 'of 20' };
}
