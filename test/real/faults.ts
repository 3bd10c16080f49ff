// What real accounts and real models do wrong, as steps on one tab.
import { expect } from 'vitest';
import { until } from '../support/index.js';
import { labWorld, modelEvents, newMark, profileOf, raiseFault } from '../support/lab.mjs';

const SIGNED_OUT = { exitCode: 1, reason: 'signed-out', hold: 'signed-out', needsYou: true };
const NO_MONEY = { exitCode: 69, hold: 'rate-limit', needsYou: true };
const INCOMPLETE = { exitCode: 1, reason: 'incomplete', hold: null };
const API_ERROR = { exitCode: 1, reason: 'api-error', hold: null };
/** The agent is still asking, and `cs ask` still waiting. */
const NO_ANSWER = { exitCode: undefined, reason: null, hold: 'faulty', needsYou: true };
const LIMITED = { exitCode: 69, hold: 'rate-limit' };
/** The same, while the agent is still asking. */
const RETRYING = { ...LIMITED, reason: null };

/** For each fault: the usual outcome, words of the vendor's that the receipt has, and the agents that differ. */
const FAULTS = {
  'cut-off': [INCOMPLETE],
  refused: [INCOMPLETE],
  // Qwen takes an unknown reason for a whole reply, and leaves no trace of it.
  'odd-end': [INCOMPLETE, undefined, { opencode: NO_ANSWER, opencode2: NO_ANSWER, qwen: null }],
  'no-end': [
    API_ERROR,
    undefined,
    {
      kimi: INCOMPLETE,
      qwen: INCOMPLETE,
      gemini: INCOMPLETE,
      opencode: NO_ANSWER,
      opencode2: NO_ANSWER,
      kilo: INCOMPLETE,
    },
  ],
  empty: [INCOMPLETE, undefined, { kimi: NO_ANSWER }],
  401: [SIGNED_OUT, /expired|invalid authentication|HTTP 401/],
  403: [SIGNED_OUT, /permission|not supported|HTTP 403/],
  // Of a 429, copilot and gemini keep only that it was one.
  'no-money': [NO_MONEY, /credit|quota|429|rate limit/i, { copilot: LIMITED, gemini: RETRYING }],
  overloaded: [
    API_ERROR,
    /overloaded|capacity|high demand|no answer|has waited/i,
    { gemini: NO_ANSWER, opencode: NO_ANSWER, opencode2: NO_ANSWER, kilo: NO_ANSWER, qwen: NO_ANSWER, kimi: NO_ANSWER },
  ],
  hang: [NO_ANSWER, /has waited/],
};

export async function sceneFor(agent, onTestFinished) {
  // Claude would spend three minutes on each 401.
  const world = labWorld({ CLAUDE_CODE_MAX_RETRIES: '1' });
  onTestFinished(() => world.destroy());
  await world.open('A', '--command', agent);
  await world.cs('ask', 'A', '--timeout', '3m', 'hello');
  return { world, agent };
}

async function outcomeOf({ world, agent }, kind, expected) {
  const isExpectedToLast = [NO_ANSWER, RETRYING].includes(expected);
  const mark = newMark();
  world.config(`[agents.${profileOf(agent)}]\nno_answer = "${isExpectedToLast ? '6s' : '150s'}"\n`);
  const lift = raiseFault(agent, mark, kind);
  let asked = {};
  const asking = world.run(['ask', 'A', mark]).then((result) => (asked = result));
  const isServed = () => modelEvents().some((event) => event.agent === agent && event.text?.includes(mark));
  // On a busy machine the shortened limit can pass before the agent has sent its request.
  const isOver = async () =>
    asked.exitCode !== undefined || (expected === NO_ANSWER && isServed() && (await world.tab('A')).hold === 'faulty');
  await until(isOver, kind, 300_000, 500);
  const [receipt] = (await world.json('queue', 'list', '--done')).messages.filter(({ text }) => text.includes(mark));
  const [{ hold, pane }, status] = [await world.tab('A'), await world.cs('status')];
  const { exitCode, stdout = '' } = asked;
  const screen = await world.screen(pane);
  const served = isServed();

  lift();
  if (exitCode === undefined || receipt.finished_at === null) await world.cs('t', 'restart', '-t', 'A');
  await asking;
  await world.cs('queue', 'resume', 'A');
  return {
    exitCode,
    stdout,
    reason: receipt.reason,
    detail: receipt.detail,
    hold,
    needsYou: !/No tab needs you/.test(status),
    status,
    served,
    screen,
  };
}

export async function expectEveryFault(scene) {
  for (const [kind, [usual, words = /./, own = {}]] of Object.entries(FAULTS)) {
    const expected = scene.agent in own ? own[scene.agent] : usual;
    if (!expected) continue;
    const { screen, ...found } = await outcomeOf(scene, kind, expected);
    const facts = `${kind}: ${JSON.stringify(found)}\n${screen}`;
    expect(found, facts).toMatchObject({ ...expected, stdout: '', served: true, detail: expect.stringMatching(words) });
    expect(found.status, facts).not.toMatch(/No tab needs you, 0 failed/);
  }
  const quoting =
    'API Error: 401 Please run /login. Credit balance is too low.⏎⚠️  Response truncated due to token limits.';
  expect(await scene.world.cs('ask', 'A', `[[say ${quoting}]]`)).toBe(quoting.replace('⏎', '\n'));
  expect(await scene.world.tab('A')).toMatchObject({ hold: null });
}
