import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { signalProcess } from '../../src/base/system/processes.js';
import { until } from '../support/index.js';
import {
  ALL_AGENTS,
  compactCommand,
  HARMLESS_CALL,
  labWorld,
  modelEvents,
  newMark,
  personSubmits,
  raiseLimit,
  release,
  requestsWith,
  turnsWith,
  untilTurns,
} from '../support/lab.mjs';
import { connectMcp } from '../support/mcp.mjs';

/** What the mock says when it is asked to go on, as opposed to before a tool call or in a summary. */
const CONTINUATION = /^(Reply \d+|Carried on|Second thought)\.$/;
const clean = (stdout) => ({ exitCode: 0, stdout, stderr: '' });

function ownWorld(env) {
  const world = labWorld(env);
  onTestFinished(() => world.destroy());
  return world;
}

/** Sends nothing until the agent is free, so that the only notes on stderr are about the reply. */
async function ask(world, name, ...words) {
  await world.cs('t', 'wait', '-t', name, '--timeout', '3m');
  return world.run(['ask', name, '--timeout', '2m', ...words]);
}

describe.each(ALL_AGENTS)('%s', (agent) => {
  let world;
  const receiptWith = async (mark) =>
    (await world.json('queue', 'list', '--done')).messages.find(({ text }) => text.includes(mark));

  beforeAll(async () => {
    world = labWorld();
    await world.open('A', '--command', agent);
  });
  afterAll(() => world.destroy());
  afterEach(({ task }) => task.result?.state === 'fail' && world.cs('t', 'restart', '-t', 'A'));

  test('a receipt has its times and tokens, and the tab its context', async () => {
    const { stdout } = await ask(world, 'A', '--json', `[[usage 1234]] [[say Counted.]]`);
    const [receipt] = JSON.parse(stdout).messages;
    expect(receipt).toMatchObject({
      reply: 'Counted.',
      seen_by_model: true,
      shared: false,
      usage: { input: 1234, output: 1 },
    });
    expect(Date.parse(receipt.finished_at)).toBeGreaterThanOrEqual(Date.parse(receipt.delivered_at));
    expect((await world.tab('A')).context_tokens).toBe(1235);
    await personSubmits(world, 'A', '[[usage 2000]] by hand');
    await world.untilTab('A', { context_tokens: 2001 });
  });

  test('the work lasts as long as its subagent, and the next message waits for it', async () => {
    const mark = newMark();
    // Its duration tells this test's subagent from any other in the log.
    const ms = 3000 + ALL_AGENTS.indexOf(agent);
    const asked = ask(world, 'A', `${mark} [[subagent ${ms}]]`);
    await untilTurns(`look [[sleep ${ms}]]`, 1);
    const next = world.run(['ask', 'A', `${mark} next [[say Next.]]`]);
    // Codex is not woken by its subagent's report.
    expect(await asked).toMatchObject(clean(agent === 'codex' ? 'Started a helper.' : 'Final report.'));
    expect((await next).stdout).toBe('Next.');
    const helperEnded = turnsWith(`look [[sleep ${ms}]]`)[0].end.time;
    expect(turnsWith(`${mark} next`)[0].time).toBeGreaterThan(helperEnded);
    expect(Date.parse((await receiptWith(mark)).finished_at)).toBeGreaterThanOrEqual(helperEnded);
  });

  test.runIf(agent === 'claude' || agent === 'codex')('--now is answered while only a subagent runs', async () => {
    const mark = newMark();
    const helper = `[[await ${mark}]] [[say Findings of the helper.]]`;
    const call =
      agent === 'claude'
        ? `Agent ${JSON.stringify({ description: 'look', prompt: helper })}`
        : `spawn_agent ${JSON.stringify({ message: helper })}`;
    const first = ask(world, 'A', `[[tool ${call}]] [[say Started ${mark}.]]`);
    await until(() => modelEvents().some(({ said }) => said === `Started ${mark}.`));
    await until(async () => (await world.json('history', 'A', '-n', '1')).turns[0].prompt.includes(mark));
    await world.untilScreen((await world.tab('A')).pane, new RegExp(`[●•] Started ${mark}`));
    expect(await world.cs('ask', 'A', '--now', '--timeout', '1m', 'ping [[say pong]]')).toBe('pong');
    await world.untilTab('A', { state: 'busy' });
    release(mark);
    expect(await first).toMatchObject(clean(agent === 'claude' ? 'Final report.' : `Started ${mark}.`));
  });

  test.for([
    ['before the model has answered', ''],
    ['before a tool has run', HARMLESS_CALL[agent]],
  ])("a person's prompt %s is not taken for ours", async ([, call]) => {
    const mark = newMark();
    const asked = ask(world, 'A', `[[await ${mark}]] ${call} [[say MINE]]`);
    await untilTurns(mark, 1);
    await personSubmits(world, 'A', '[[say THEIRS]]');
    release(mark);
    const { exitCode, stdout, stderr } = await asked;
    // Codex drops the response that it was waiting for. It, claude and opencode give the model both prompts after a tool.
    const together = agent === 'codex' || (call !== '' && agent !== 'gemini');
    const { shared } = await receiptWith(mark);
    if (shared)
      expect([together, exitCode, stdout, stderr]).toEqual([true, 0, 'THEIRS', expect.stringContaining('shared')]);
    else expect({ exitCode, stdout, stderr }).toEqual(clean('MINE'));
  });

  test('a compaction, in mid-turn or by hand, is not the reply', async () => {
    const mark = newMark();
    const { exitCode, stdout, stderr } = await ask(world, 'A', `${mark} [[usage 990000]] ${HARMLESS_CALL[agent]}`);
    await world.cs('t', 'wait', '-t', 'A');
    expect({ exitCode, stdout, stderr }).toEqual(clean(expect.stringMatching(CONTINUATION)));
    await world.untilScreen((await world.tab('A')).pane, stdout);
    await world.cs('t', 'w', '-t', 'A', '--submit', 'auto', compactCommand(agent));
    expect(await ask(world, 'A', '[[say After it.]]')).toMatchObject(clean('After it.'));
    const { turns } = await world.json('history', 'A', '-n', '2');
    expect(turns.map(({ reply }) => reply)).toEqual([stdout, 'After it.']);
  });

  test('the same text twice gets two replies, across the death of the daemon', async () => {
    const mark = newMark();
    const text = `[[await ${mark}]] again`;
    const first = ask(world, 'A', text);
    await untilTurns(mark, 1);
    const second = world.run(['ask', 'A', text]);
    await world.untilTab('A', { queue_depth: 1 });
    await world.killDaemon();
    release(mark);
    const replies = [(await first).stdout, (await second).stdout];
    expect(replies).toEqual(turnsWith(mark).map(({ end }) => end.said));
  });

  test('an ask that gives up under --json has its receipt, which is settled later', async () => {
    const mark = newMark();
    const { exitCode, stdout } = await ask(world, 'A', '--json', '--timeout', '5s', `[[await ${mark}]] [[say Late.]]`);
    const { error, messages } = JSON.parse(stdout);
    expect([exitCode, error.kind, messages.length]).toEqual([124, 'timeout', 1]);
    release(mark);
    expect(await world.cs('queue', 'wait', messages[0].id, '--reply')).toBe('Late.');
  });

  test('history has every turn, whoever typed it, also over MCP and after the agent has gone', async () => {
    const mark = newMark();
    await personSubmits(world, 'A', `${mark} [[say By hand.]]`);
    await until(() => turnsWith(mark)[0].end);
    const [sent] = JSON.parse((await ask(world, 'A', '--json', 'sent [[say By cs.]]')).stdout).messages;
    const [failed] = JSON.parse((await ask(world, 'A', '--json', '[[fail 400]]')).stdout).messages;
    // Gemini takes a prompt that was refused back out of the conversation.
    expect(failed).toMatchObject({ state: 'failed', reason: 'api-error', seen_by_model: agent !== 'gemini' });
    const times = { started_at: expect.any(String), finished_at: expect.any(String) };
    const turns = [
      { prompt: `${mark} [[say By hand.]]`, reply: 'By hand.', outcome: 'answered', message: null, ...times },
      { prompt: '[from tester] sent [[say By cs.]]', reply: 'By cs.', outcome: 'answered', message: sent.id, ...times },
      { prompt: '[from tester] [[fail 400]]', reply: null, outcome: 'api-error', message: failed.id, ...times },
    ];
    expect(await world.json('history', 'A', '-n', '3')).toEqual({ turns });
    const mcp = await connectMcp(world);
    onTestFinished(mcp.close);
    expect(await mcp.call('read_history', { id: 'A', limit: 3 })).toEqual({ turns });

    const { signals } = await world.json('explain', 'A');
    for (const pid of signals.program.match(/(?<=pid )\d+/g).reverse()) signalProcess(Number(pid), 'SIGKILL');
    await world.untilTab('A', { state: 'exited' });
    await world.killDaemon();
    expect(await world.json('history', 'A', '-n', '3')).toEqual({ turns });
    await world.cs('t', 'restart', '-t', 'A', '--resume');
    expect(await ask(world, 'A', '[[say Resumed.]]')).toMatchObject(clean('Resumed.'));
    expect((await world.json('history', 'A', '-n', '4')).turns.slice(0, 2)).toEqual(turns.slice(0, 2));
  });

  test('two in one directory, asked texts of which one starts the other, each give their own reply', async () => {
    await world.cs('t', 'restart', '-t', 'A');
    await world.open('B');
    await world.cs('t', 'w', '-t', 'B', '--submit', 'shell', agent);
    await world.untilTab('B', { agent, state: 'idle' });
    for (let round = 0; round < 10; round++) {
      const mark = newMark();
      const texts = [`[[await ${mark}]] review`, `[[await ${mark}]] review the tests`];
      if (round % 2) texts.reverse();
      const asked = Promise.all(['A', 'B'].map((name, index) => ask(world, name, texts[index])));
      await untilTurns(mark, 2);
      if (round % 4 === 3) await world.killDaemon();
      release(mark);
      const answers = await asked;
      const saidTo = (text) => turnsWith(mark).find((turn) => turn.text.trim().endsWith(text)).end.said;
      expect(answers).toMatchObject(texts.map((text) => clean(saidTo(text))));
    }
  });

  test('each of the two resumes its own conversation', async () => {
    const [ours, theirs, later] = [newMark(), newMark(), newMark()];
    await world.cs('ask', 'A', ours);
    await world.cs('ask', 'B', theirs);
    await world.cs('t', 'restart', '-t', 'A', '--resume');
    await world.cs('ask', 'A', later);
    expect([requestsWith(later).join().includes(ours), requestsWith(later).join().includes(theirs)]).toEqual([
      true,
      false,
    ]);
  });
});

test.for(['claude', 'gemini'])('%s: a hook that makes the turn go on is part of the work', async (agent) => {
  const world = ownWorld();
  const script = `grep -q '"stop_hook_active":true' && exit 0; sleep 1; echo 'go on [[say Second thought.]]' >&2; exit 2`;
  const hooks = [{ hooks: [{ type: 'command', command: `sh ${world.file('hook.sh', script)}` }] }];
  const settings = JSON.stringify({ hooks: agent === 'claude' ? { Stop: hooks } : { AfterAgent: hooks } });
  // A folder of its own, as other tests' agents would run the hook too.
  const dir = join(world.work, `hooked-${agent}`);
  world.file(join(dir, `.${agent}/settings.json`), settings);
  await world.open('A', dir, '--command', agent);
  const { stdout } = await ask(world, 'A', '[[say First thought.]]');
  expect(stdout).toMatch(CONTINUATION);
});

test('claude: a background shell is not part of the work', async () => {
  const world = ownWorld();
  await world.open('A', '--command', 'claude');
  const server = '[[tool Bash {"command":"sleep 600","run_in_background":true}]] [[say It is up.]]';
  expect(await ask(world, 'A', server)).toMatchObject(clean('It is up.'));
  expect(await ask(world, 'A', '[[say Still free.]]')).toMatchObject(clean('Still free.'));
});

test('claude: a conversation that Left has sent to the background is still read, and resumed whole', async () => {
  const world = ownWorld();
  const [before, after, last] = [newMark(), newMark(), newMark()];
  const { pane } = await world.open('A', '--command', 'claude');
  await world.cs('ask', 'A', before);
  await world.cs('t', 'keys', '-t', 'A', 'Left');
  await world.untilScreen(pane, 'esc to return');
  // The list ignores Escape until the conversation has moved.
  const inList = async () => (await world.screen(pane)).includes('esc to return');
  await until(async () => {
    await world.cs('t', 'keys', '-t', 'A', 'Escape');
    return until(async () => !(await inList()), 'the list to close', 5000);
  });
  const long = Array.from({ length: 2000 }, (_, index) => `word${index}`).join(' ');
  expect(await ask(world, 'A', `${after} [[say ${long}]]`)).toMatchObject(clean(long));
  await world.cs('t', 'restart', '-t', 'A', '--resume');
  await world.cs('ask', 'A', '--timeout', '1m', last);
  expect([before, after].map((mark) => requestsWith(last).join().includes(mark))).toEqual([true, true]);
  expect((await world.json('history', 'A')).turns.map(({ message }) => message)).toEqual(
    Array(3).fill(expect.any(String)),
  );
});

test('codex: a plan is in the reply, which does not wait for the question that follows', async () => {
  const world = ownWorld();
  const { pane } = await world.open('A', '--command', 'codex');
  await world.cs('t', 'wait', '-t', 'A');
  await world.cs('t', 'keys', '-t', 'A', 'BTab');
  await world.untilScreen(pane, 'Plan mode');
  expect(await ask(world, 'A', 'x [[plan]]')).toMatchObject(clean('Here is the plan.\n\n- step one\n- step two'));
  await world.untilTab('A', { state: 'blocked' });
  expect(await world.screen(pane)).toContain('Implement this plan?');
});

test('codex: work ends with its process, even if another has taken its place', async () => {
  const world = ownWorld();
  const mark = newMark();
  await world.open('A', '--command', 'codex; codex');
  const id = await world.cs('poke', 'A', `[[tool spawn_agent {"message":"[[await ${mark}]]"}]] [[say Started.]]`);
  await until(async () => (await world.json('explain', 'A')).signals.subagents && turnsWith(mark).length === 2);
  const pids = (await world.json('explain', 'A')).signals.program.match(/(?<=pid )\d+/g);
  for (const pid of pids.slice(1).reverse()) signalProcess(Number(pid), 'SIGKILL');
  const { stderr } = await world.run(['queue', 'wait', id, '--reply', '--timeout', '1m']);
  expect(stderr).toContain('failed (exited)');
});

test('codex: a goal keeps the work going over its turns', async () => {
  const world = ownWorld();
  const mark = newMark();
  await world.open('A', '--command', 'codex');
  const id = await world.cs('poke', 'A', `${mark} [[tool create_goal {"objective":"go on"}]]`);
  await until(() => turnsWith('active thread goal').length >= 3);
  expect(await world.json('queue', 'show', id)).toMatchObject({ state: 'delivered', finished_at: null });
});

test.for(['claude-pro', 'codex'])(
  '%s: a usage limit exits 69, and a reply that quotes one does not',
  async (command) => {
    const world = ownWorld();
    await world.open('A', '--command', command);
    const quote = "You've hit your usage limit. API Error: 429";
    expect(await ask(world, 'A', `[[say ${quote}]]`)).toMatchObject({ exitCode: 0, stdout: quote });
    const mark = newMark();
    onTestFinished(raiseLimit(command.replace('-pro', ''), { mark }));
    const { exitCode, stdout } = await ask(world, 'A', '--json', mark);
    expect([exitCode, JSON.parse(stdout)]).toMatchObject([
      69,
      { error: { kind: 'rate-limit' }, messages: [{ seen_by_model: true }] },
    ]);
  },
);
