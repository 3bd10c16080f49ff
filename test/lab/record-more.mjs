// usage: scripts/in-lab.sh node test/lab/record-more.mjs [AGENT...]
// Plays a short conversation with each agent, and stores its screens in test/lab/saved/ and its transcript with the others.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { askingCommand, labWorld, release, untilTurns } from '../support/lab.mjs';
import { ROOT, readJsonLines, until } from '../support/world.mjs';
import { portable } from './portable.mjs';

const TRANSCRIPTS = {
  copilot: /session-state\/.*events\.jsonl$/,
  qwen: /\.qwen\/.*chats\/[\w-]+\.jsonl$/,
  pi: /\.pi\/.*sessions\/.*\.jsonl$/,
  kimi: /agents\/main\/wire\.jsonl$/,
  // Its database is opencode's.
  kilo: undefined,
};

const allowUntilIdle = (world) =>
  until(async () => {
    for (const { id, options } of await world.json('dialog', 'list'))
      await world.cs('dialog', 'answer', id, `${options.findIndex((label) => /^(Yes|Allow|Approve)/.test(label)) + 1}`);
    return (await world.run(['t', 'wait', '-t', 'A', '--timeout', '2s'])).exitCode === 0;
  });

async function play(world, agent) {
  const screens = {};
  const idle = () => world.cs('t', 'wait', '-t', 'A', '--timeout', '2m');
  const poke = (text) => world.cs('poke', 'A', '--from', 'me', '--wait', text);
  async function save(state) {
    await world.cs('explain', 'A', '--save', join(world.root, 'saved.json'));
    const { title, cursor, screen, composer, activity } = JSON.parse(readFileSync(join(world.root, 'saved.json')));
    screens[state] = { title, cursor, screen, composer, activity };
  }

  await poke('plain [[usage 1200]] [[say **Plain** reply.]]').then(idle);
  await save('idle');
  await poke(`slow [[await ${agent}]] [[say Slow.]]`);
  await untilTurns(`await ${agent}`, 1);
  await until(async () => !(await world.json('explain', 'A')).signals.verdict.startsWith('idle'));
  await save('busy');
  release(agent);
  await idle();
  await poke('tool [[run touch x]]');
  await world.untilTab('A', { state: 'blocked' });
  await save('dialog');
  await allowUntilIdle(world);
  if (agent !== 'pi') await poke('subagent [[subagent 500]]').then(() => allowUntilIdle(world));
  await poke('error [[fail 400]]').then(idle);
  await world.tmux('send-keys', '-t', (await world.tab('A')).pane, '-l', 'half typed text');
  await world.untilScreen((await world.tab('A')).pane, 'half typed text');
  await save('draft');
  return screens;
}

/** The agents' own prompts and lists of tools. */
const isBulk = (line) => JSON.stringify(line).length > 6000;

mkdirSync(join(ROOT, 'test/lab/saved'), { recursive: true });
for (const agent of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(TRANSCRIPTS)) {
  const world = labWorld();
  try {
    await world.open('A', '--command', askingCommand(world, agent));
    const screens = await play(world, agent);
    writeFileSync(join(ROOT, `test/lab/saved/${agent}.json`), `${portable(screens, world, ['screen'])}\n`);
    const file = readdirSync(process.env.HOME, { recursive: true }).find((name) => TRANSCRIPTS[agent]?.test(name));
    if (!file) continue;
    const lines = readJsonLines(join(process.env.HOME, file)).filter((line) => !isBulk(line));
    const text = lines.map((line) => `${portable(line, world)}\n`).join('');
    writeFileSync(join(ROOT, `test/fixtures/transcripts/${agent}.jsonl`), text);
  } finally {
    await world.destroy();
  }
}
