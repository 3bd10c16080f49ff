import { expect, test } from 'vitest';
import { until } from '../support/index.js';
import {
  askingCommand,
  EVERY_VERSION,
  labWorld,
  newMark,
  profileOf,
  release,
  requestsWith,
  turnsWith,
  untilTurns,
  wordsInConversation,
} from '../support/lab.mjs';
import { dialog, drafts, idle, runSteps, silentTurn, textsWith } from './contract.js';

const MARKDOWN = [
  '# Title',
  '',
  '- **bold** and `code`',
  '  1. nested <b>',
  '',
  '```js',
  'const a = 1;',
  '```',
  '',
  '| a | b |',
  '|---|---|',
  '| 日本 | é |',
];

/** What many people have, and what changes how tmux talks to a program. The other suites use the defaults. */
const TMUX_CONF = `set -g focus-events on
set -g extended-keys on
set -g mouse on
set -g escape-time 0
set -g default-terminal tmux-256color
`;

async function pokeAtLaunch({ world, agent, first }) {
  await idle(world);
  expect(textsWith(first)).toEqual([first]);
  expect(await world.tab('A')).toMatchObject({ agent: profileOf(agent), state: 'idle' });
}

async function fiveSenders({ world }) {
  const mark = newMark();
  const senders = ['a', 'b', 'c', 'd', 'e'];
  const replies = senders.map((from) => world.cs('ask', 'A', '--from', from, `${mark} [[say To ${from}.]]`));
  expect(await Promise.all(replies)).toEqual(senders.map((from) => `To ${from}.`));
  expect(textsWith(mark).sort()).toEqual(senders.map((from) => `[from ${from}] ${mark} [[say To ${from}.]]`));
}

async function longAndOddTexts({ world }) {
  const long = Array.from({ length: 700 }, (_, line) => `${line} 日本語 café Ελληνικά 🙂 — "q"`).join('\n');
  for (const text of [long, 'wraps '.repeat(120).trim(), '!touch never', '/quit now']) {
    const mark = newMark();
    const asked = await world.run(['ask', 'A', '-'], { input: `${text} [[say ${mark}]]` });
    expect([asked.stdout, asked.stderr]).toEqual([mark, '']);
    // claude puts a long paste between tags.
    expect(textsWith(mark)).toEqual([expect.stringContaining(`[from tester] ${text} [[say ${mark}]]`)]);
  }
}

/** As when a person switches windows, or detaches. */
async function outOfFocus({ world, pane }) {
  const leave = () => world.tmux('send-keys', '-t', pane, '-l', '\x1b[O');
  const mark = newMark();
  await leave();
  await world.cs('poke', 'A', `${mark} [[await ${mark}]]`);
  await untilTurns(mark, 1);
  await leave();
  const next = world.cs('ask', 'A', '--timeout', '2m', `${mark} [[say Unwatched.]]`);
  release(mark);
  expect(await next).toBe('Unwatched.');
  expect(textsWith(mark)).toEqual(
    [`[[await ${mark}]]`, '[[say Unwatched.]]'].map((end) => `[from tester] ${mark} ${end}`),
  );
}

async function exactReply({ world }) {
  const { messages } = await world.json('ask', 'A', `[[say ${MARKDOWN.join('⏎')}]]`);
  expect(messages).toMatchObject([{ reply: MARKDOWN.join('\n'), reply_source: 'transcript', usage: { output: 1 } }]);
  expect((await world.json('history', 'A', '-n', '1')).turns).toMatchObject([
    { reply: MARKDOWN.join('\n'), message: messages[0].id },
  ]);
}

async function apiError({ world }) {
  const { exitCode, stderr } = await world.run(['ask', 'A', '[[fail 400]]']);
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining('api-error')]);
}

async function freshAndResumed({ world }) {
  const mark = newMark();
  await world.cs('ask', 'A', `${mark}_old`);
  await world.cs('ask', 'A', '--fresh', `${mark}_one`);
  await world.cs('t', 'restart', '-t', 'A', '--resume');
  expect(await world.cs('ask', 'A', `${mark}_two [[say Resumed.]]`)).toBe('Resumed.');
  expect(wordsInConversation(mark)).toEqual(['one', 'two']);
}

async function serverAndSkill({ first }) {
  const isTold = (words) => requestsWith(first).some((request) => request.includes(words));
  // For a model that it does not know, codex lists skills without their descriptions.
  const skill = isTold('Use the cs command to work with') || isTold('cs-tmux/SKILL.md');
  expect({ server: isTold('list_subshells'), skill }).toEqual({ server: true, skill: true });
}

async function exits({ world }) {
  const mark = newMark();
  const asked = world.run(['ask', 'A', `${mark} [[await never]]`]);
  await until(() => turnsWith(mark).length > 0);
  for (const pid of (await world.pidsOf('A')).reverse()) await world.tmux('run-shell', `kill -9 ${pid} || true`);
  expect(await asked).toMatchObject({ exitCode: 1, stdout: '', stderr: expect.stringContaining('exited') });
}

test.for(EVERY_VERSION)('%s keeps the contract', async (agent, { onTestFinished }) => {
  const world = labWorld();
  onTestFinished(() => world.destroy());
  world.file(`${world.home}/.tmux.conf`, TMUX_CONF);
  const atHome = { env: { HOME: process.env.HOME } };
  await world.run(['skill', 'install', profileOf(agent)], atHome);
  if (['gemini', 'pi', 'kimi'].includes(agent)) await world.run(['mcp', 'install', agent], atHome);
  const first = newMark();
  const { pane } = await world.open('A', '--command', askingCommand(world, agent), '--prompt', first);
  const steps = [
    pokeAtLaunch,
    silentTurn,
    fiveSenders,
    outOfFocus,
    drafts,
    dialog,
    exactReply,
    longAndOddTexts,
    serverAndSkill,
    freshAndResumed,
    apiError,
    exits,
  ];
  await runSteps({ world, agent, pane, first }, steps);
});
