// Each agent's reader, on a conversation that test/lab/record-transcripts.mjs recorded from the real agent.
import { appendFileSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { newParser as claude } from '../../src/agents/claude/transcript.js';
import { newParser as codex } from '../../src/agents/codex/transcript.js';
import { contextTokensAfter } from '../../src/agents/events.js';
import { newParser as gemini } from '../../src/agents/gemini/transcript.js';
import { followLines } from '../../src/agents/json-lines.js';
import { eventsOf } from '../../src/agents/opencode/transcript.js';
import { isOver, replyOf, worksOf } from '../../src/agents/work.js';
import { turnsOf } from '../../src/features/history/handlers.js';
import { ROOT, readJsonLines } from '../support/index.js';

const PARSERS = { claude, codex, gemini };
const fixture = (agent) => join(ROOT, `test/fixtures/transcripts/${agent}.jsonl`);
const dir = mkdtempSync(join(tmpdir(), 'cs-readers-'));
afterAll(() => rmSync(dir, { recursive: true }));

const read = async (agent, since = 0) =>
  agent === 'opencode'
    ? eventsOf(readJsonLines(fixture(agent)))
    : followLines(() => fixture(agent), since, PARSERS[agent])();

const nameOf = ({ prompt }) => prompt.replace('[from me] ', '').match(/^(interrupt|[\w-]+)/)[1];
const prompted = (events) => worksOf(events).filter(({ prompt }) => prompt !== undefined);
const summary = (work) => work.failure ?? `${replyOf(work)}${work.shared ? ' (shared)' : ''}`;

const CONTINUATION = expect.stringMatching(/^(Reply \d+|Carried on)\.$/);
const APART = { joined: 'Mine.', 'after-joined': 'Theirs.' };
const TOGETHER = { 'joined-tool': 'Theirs. (shared)', 'after-joined-tool': 'Theirs. (shared)' };
const EVERYWHERE = {
  plain: '**Plain** reply.',
  tools: 'After two tools.',
  subagent: 'Final report.',
  interrupt: 'interrupted',
  denied: 'interrupted',
  error: 'api-error',
  compaction: CONTINUATION,
  resumed: 'Back again.',
  limit: 'rate-limit',
};
const PARTICULAR = {
  claude: {
    ...APART,
    ...TOGETHER,
    hook: CONTINUATION,
    background: 'Final report.',
    meanwhile: 'Pong.',
    shell: 'Server is up.',
  },
  codex: {
    ...TOGETHER,
    joined: 'Theirs. (shared)',
    'after-joined': 'Theirs. (shared)',
    subagent: 'Started a helper.',
    plan: 'Here is the plan.\n\n- step one\n- step two',
  },
  gemini: { ...APART, 'joined-tool': 'Mine.', 'after-joined-tool': 'Theirs.', hook: 'Second thought.' },
  opencode: { ...APART, ...TOGETHER, background: CONTINUATION, meanwhile: 'Pong.' },
};

describe.each(Object.keys(PARTICULAR))('%s', (agent) => {
  test('each prompt has its own outcome, and nothing else is taken for a prompt', async () => {
    const works = prompted(await read(agent));
    const expected = { ...EVERYWHERE, ...PARTICULAR[agent] };
    expect(works.map(nameOf).sort()).toEqual(Object.keys(expected).sort());
    expect(Object.fromEntries(works.map((work) => [nameOf(work), summary(work)]))).toEqual(expected);
  });

  test('tokens are summed over the work, and the context is that of the last request', async () => {
    const events = await read(agent);
    const [plain, tools, next] = prompted(events);
    expect([plain.usage, tools.usage]).toEqual([
      { input: 1200, output: 1 },
      { input: 3, output: 3 },
    ]);
    expect([tools, next].map(({ startedAt }) => contextTokensAfter(events.filter(({ at }) => at < startedAt)))).toEqual(
      [1201, 2],
    );
    expect(events.some(({ type }) => type === 'compaction')).toBe(true);
  });

  test('at no point on the way does a work look over with another outcome than its last', async () => {
    const events = await read(agent);
    const final = prompted(events).map(summary);
    for (let count = 1; count <= events.length; count++) {
      for (const [index, work] of prompted(events.slice(0, count)).entries())
        if (isOver(work)) expect(summary(work), `${work.prompt} after ${count} events`).toBe(final[index]);
    }
  });

  test('history shows a turn as running until it is over, unless its agent has stopped', async () => {
    const events = await read(agent);
    const works = prompted(events.slice(0, events.findIndex(({ type }) => type === 'tool-call') + 1));
    const outcomes = (atWork) => turnsOf(works, atWork, () => null).map(({ outcome, reply }) => [outcome, reply]);
    expect(outcomes(true)).toEqual([
      ['answered', '**Plain** reply.'],
      ['running', null],
    ]);
    expect(outcomes(false).at(-1)).toEqual(['interrupted', null]);
  });
});

test.for(['claude', 'codex'])('%s records when its limit resets', async (agent) => {
  const { at, resetsAt } = (await read(agent)).find(({ type }) => type === 'limit');
  expect(resetsAt - at).toBeCloseTo(3_600_000, -4);
});

describe.each(Object.keys(PARSERS))('following the transcript of %s', (agent) => {
  test('from just before any prompt, its work reads as it does in the whole', async () => {
    for (const work of prompted(await read(agent))) {
      const again = prompted(await read(agent, work.startedAt - 20)).find(
        ({ startedAt }) => startedAt === work.startedAt,
      );
      expect([work.prompt, summary(again)]).toEqual([work.prompt, summary(work)]);
    }
  });

  test('in pieces that cut lines and characters, among lines it does not know, it reads the same', async () => {
    const file = join(dir, agent);
    const reader = followLines(() => file, 0, PARSERS[agent]);
    expect(await reader()).toEqual([]);
    writeFileSync(file, '{"type":"user"}\n{"type":"event_msg"}\nnot JSON\n{"cut\nnull\n');
    const bytes = readFileSync(fixture(agent));
    for (let at = 0; at < bytes.length; at += 701) {
      appendFileSync(file, bytes.subarray(at, at + 701));
      await reader();
    }
    const whole = await read(agent);
    expect(await reader()).toEqual(whole);
    writeFileSync(`${file}.new`, bytes);
    renameSync(`${file}.new`, file);
    expect(await reader()).toEqual(whole);
  });
});

test('a long transcript is read from near its cursor, and not from its start', async () => {
  const line = (second) =>
    `${JSON.stringify({ timestamp: new Date(1000 * second).toISOString(), pad: 'x'.repeat(1000) })}\n`;
  const file = join(dir, 'long');
  writeFileSync(file, Array.from({ length: 5000 }, (_, second) => line(second)).join(''));
  let parsed = 0;
  const events = await followLines(
    () => file,
    4_900_000,
    () => () => ++parsed && [{ type: 'tool-call' }],
  )();
  expect([events.length, parsed < 500]).toEqual([100, true]);
});

const prompt = (text) => ({ type: 'prompt', by: 'user', text });
const turn = (...happenings) => [...happenings, { type: 'turn-end' }];
const says = (text) => ({ type: 'text', text, final: true });
const [STARTED, ENDED] = ['subagent-started', 'subagent-ended'].map((type) => ({ type, id: 'x' }));

test('a subagent that a later prompt gives more to do ends for both', () => {
  const events = [...turn(prompt('a'), STARTED, says('A.')), ...turn(prompt('b'), STARTED, says('B.'))];
  expect([events, [...events, ENDED]].map((all) => prompted(all).map(isOver))).toEqual([
    [false, false],
    [true, true],
  ]);
});

test('a goal that a person sets between turns is not the work of the last prompt', () => {
  const forGoal = { type: 'prompt', by: 'agent', about: { subagent: 'x' } };
  expect(
    prompted([...turn(prompt('a'), says('A.')), STARTED, ...turn(forGoal, says('Goal.')), ENDED]).map(summary),
  ).toEqual(['A.']);
});

test('opencode goes on after a tool call, even when the provider has said `stop`', () => {
  const rows = readJsonLines(fixture('opencode'));
  const stopping = rows.map((row) => ({ ...row, data: row.data.replace('"tool-calls"', '"stop"') }));
  expect(stopping).not.toEqual(rows);
  expect(eventsOf(stopping)).toEqual(eventsOf(rows));
});

test("codex's commentary, cut off by a person's prompt, is not a reply", () => {
  const parse = codex();
  const item = (fields) => ({ type: 'item_completed', item: fields });
  const tokens = (total_tokens) => ({
    type: 'token_count',
    info: { total_token_usage: { total_tokens }, last_token_usage: { input_tokens: 1, output_tokens: 1 } },
  });
  const replyAfter = (...said) => {
    const payloads = [{ type: 'task_started' }, item({ type: 'UserMessage', content: 'ours' }), ...said];
    payloads.push(item({ type: 'UserMessage', content: 'theirs' }), item({ type: 'AgentMessage', content: 'THEIRS' }), {
      type: 'task_complete',
    });
    return summary(prompted(payloads.flatMap((payload) => parse({ type: 'event_msg', payload })))[0]);
  };
  const mine = { type: 'AgentMessage', content: 'MINE' };
  expect(replyAfter(item(mine), tokens(1))).toBe('MINE');
  expect(replyAfter(item(mine))).toBe('THEIRS (shared)');
  expect(replyAfter(item({ ...mine, phase: 'commentary' }), tokens(2))).toBe('THEIRS (shared)');
});
