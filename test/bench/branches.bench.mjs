import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { connectedClient } from '../support/socket-client.mjs';
import { CS, World } from '../support/world.mjs';
import { inWorld, medians, residentMb, timed, wholeProcess } from './measure.mjs';

const POOL = ['-g', 'crew', '--any'];
const BRANCHES = Number(process.env.BRANCHES ?? 1000);

const fileOf = (world, name, count, line) =>
  world.file(name, Array.from({ length: count }, (_, at) => line(at)).join('\n'));
const git = (world, ...args) => execaSync('git', args, { cwd: world.work, env: world.env, extendEnv: false }).stdout;

async function crewIn(world, count) {
  world.file(join(world.home, '.gitconfig'), '[user]\nname = Tester\nemail = tester@example.com\n');
  git(world, 'init', '-q');
  git(world, 'commit', '-q', '--allow-empty', '-m', 'Begin');
  await world.cs('t', 'new', '-t', 'w', '--count', `${count}`, '-g', 'crew', '--command', world.standinCommand('w'));
  await world.cs('t', 'wait', '-g', 'crew');
}

async function manyBranches(world) {
  await crewIn(world, 4);
  const node = (...args) => wholeProcess(world, process.execPath, args);
  async function listedAfter(count) {
    await world.cs(
      'poke',
      ...POOL,
      '--branch',
      'night',
      '--each',
      fileOf(world, 'tasks.txt', count, (at) => `[[do echo ${at} >t${at}]]`),
    );
    await world.cs('queue', 'wait', '-g', 'crew');
    // So that no branch is a mere fast-forward.
    git(world, 'commit', '-q', '--allow-empty', '-m', 'Go on');
    return medians(5, [node(CS, 'branch', 'list'), node('-e', '0')]);
  }
  const [few] = await listedAfter(BRANCHES / 10);
  const [many, bare] = await listedAfter(BRANCHES);
  const memory = residentMb((await world.daemon()).pid);
  await world.cs('branch', 'merge', '--all');
  const inGit = join(world.work, '.git/worktrees');
  const left = [
    ...readdirSync(join(world.home, '.local/share/cs-tmux')),
    ...(existsSync(inGit) ? readdirSync(inGit) : []),
    ...git(world, 'branch', '--list', 'cs/*').split('\n').filter(Boolean),
  ];
  const count = BRANCHES.toLocaleString('en');
  return [
    {
      measure: `\`cs branch list\` of ${count} branches`,
      value: many,
      baseline: bare,
      against: '`node -e 0`',
      target: 60,
    },
    { measure: 'The same', value: many, baseline: few, against: `of ${BRANCHES / 10}`, target: 10 },
    { measure: `Daemon after ${count} tasks with branches: memory`, value: memory, unit: 'MB', target: 120 },
    { measure: 'Their worktrees and branches, once merged', value: left.length, unit: 'left', target: 0 },
  ];
}

/** The slowest write to another tab while each command runs. */
async function delays(world) {
  await crewIn(world, 1);
  await world.cs('queue', 'pause', '-g', 'crew');
  await world.open('other', '--command', 'stty raw -echo; exec cat >/dev/null');
  const client = await connectedClient(world);
  const write = () =>
    client.call('queue.send', { selector: { name: 'other' }, content: { as: 'raw', base64: 'eA==' } });
  const delivered = async () =>
    client.call('queue.wait', { ids: (await write()).messages.map(({ id }) => id), until: 'delivery' });
  await delivered();

  const line = (task) => JSON.stringify(task);
  const chain = fileOf(world, 'chain.jsonl', 10_000, (at) =>
    line({ key: `k${at}`, text: `Task ${at}`, after: at ? `k${at - 1}` : null }),
  );
  const wide = fileOf(world, 'wide.jsonl', 1050, (at) =>
    line({
      key: `w${at}`,
      text: `Task ${at}`,
      after: at < 1000 ? null : Array.from({ length: 1000 }, (_, other) => `w${other}`),
    }),
  );
  const each = ['poke', ...POOL, '--branch', 'night', '--each'];
  const first = async () =>
    (
      await client.call('queue.sendEach', {
        selector: { group: 'crew' },
        any: true,
        source: 'f',
        jsonl: true,
        text: line({ key: 'k0', text: 'Task 0' }),
      })
    ).ids[0];
  const commands = [
    () => [...each, chain],
    () => [...each, chain, '--json'],
    () => ['queue', 'list'],
    () => ['report'],
    () => ['status'],
    async () => ['queue', 'cancel', await first()],
    () => ['queue', 'wait', '-g', 'crew'],
    () => ['report', '--json'],
    () => ['queue', 'list', '--done', '--json'],
    async () => ['queue', 'retry', await first()],
    () => ['queue', 'wait', '-g', 'crew', '--timeout', '15s'],
    () => ['queue', 'clear', '-g', 'crew'],
    () => [...each, wide, '--branch', 'wide'],
    () => ['queue', 'clear', '-g', 'crew'],
  ];
  let worst = { value: 0 };
  for (const command of commands) {
    const args = await command();
    let result;
    const running = world.run(args, { maxBuffer: 2 ** 28 }).then((ended) => {
      result = ended;
    });
    let value = 0;
    while (!result) value = Math.max(value, await timed(delivered));
    await running;
    if (result.exitCode === 2) throw new Error(result.stderr);
    if (process.env.EACH_COMMAND)
      console.error(args.slice(0, 2).join(' '), Math.round(value), result.exitCode, Math.round(result.durationMs));
    if (value > worst.value) worst = { value, args };
  }
  client.close();
  return {
    measure: `Slowest write to another tab during any command on 10,000 tasks (\`${worst.args.slice(0, 2).join(' ')}\`)`,
    value: worst.value,
    target: 250,
  };
}

export default async function* () {
  yield await inWorld(new World(), delays);
  if (BRANCHES > 0) yield* await inWorld(new World(), manyBranches);
}
