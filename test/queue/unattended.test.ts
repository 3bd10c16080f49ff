import { describe, expect, test } from 'vitest';
import { afterGivingUp } from '../../src/agents/events.js';
import { refusalOf, resetInWords } from '../../src/agents/refusals.js';
import { worksOf } from '../../src/agents/work.js';
import { progressLine } from '../../src/apps/cli/queue/progress.js';
import { timeToCome } from '../../src/apps/cli/support/schedule.js';
import { LoopGuard } from '../../src/core/messages/loop-guard.js';
import { outlineOf } from '../../src/core/messages/receipt.js';
import { howToRetry } from '../../src/core/messages/retry-policy.js';
import { headOf, queueHoldOf } from '../../src/core/messages/scheduler.js';
import { transition } from '../../src/core/messages/transition.js';
import { lifted, limitAfter, limitEnd } from '../../src/core/tabs/limit.js';
import { stallOf } from '../../src/core/turns/settling/stall.js';

const MINUTE = 60_000;
const local = (text) => new Date(text).getTime();
const QUEUED = { id: 'm1', kind: 'poke', seq: 1, queuedAt: 1, phase: { is: 'waiting' }, earlierAttempts: [] };

describe('a limit', () => {
  const met = (at, facts) => ({ type: 'limit', at, ...facts });

  test('with no reset backs off from one minute to thirty, however often it is read', () => {
    let limit;
    const minutes = Array.from({ length: 6 }, () => {
      const events = [met(limit?.resumesAt ?? 1)];
      limit = limitAfter(limitAfter(limit, events), events);
      return (limit.resumesAt - limit.since) / MINUTE;
    });
    expect(minutes).toEqual([1, 3, 9, 27, 30, 30]);
  });

  test('ends at the first thing that the model says, and not by its quoting one', () => {
    const quote = { type: 'text', at: 9, text: "You've hit your usage limit. 429" };
    expect(limitAfter(undefined, [met(5, { resetsAt: 99 * MINUTE }), quote])).toBeUndefined();
    expect(limitAfter(undefined, [{ ...quote, at: 1 }, met(5)])).toMatchObject({ since: 5 });
  });

  test('is measured by the wall clock, so a jump past the reset ends it, and a jump back does not', () => {
    const limit = limitAfter(undefined, [met(5 * MINUTE, { resetsAt: 300 * MINUTE })], 'codex');
    const holdAt = (minutes, agent = 'codex', message = QUEUED) =>
      queueHoldOf(message, { record: { limit, launchedAt: 0 }, status: { agent } }, minutes * MINUTE);
    expect([holdAt(0), holdAt(300), holdAt(301), holdAt(6, 'claude')]).toEqual([
      'rate-limit',
      'rate-limit',
      undefined,
      undefined,
    ]);
    const command = { ...QUEUED, kind: 'verbatim', command: true };
    expect([holdAt(7, 'codex', command), holdAt(7, 'codex', { ...command, queuedAt: 6 * MINUTE })]).toEqual([
      'rate-limit',
      undefined,
    ]);
  });

  test("allows for claude's own timer, unless claude was restarted or a person lifted it", () => {
    const events = [met(5, { resetsAt: MINUTE }), { type: 'continuation', armed: true, at: 6 }];
    const limit = limitAfter(undefined, events);
    expect(limitEnd({ limit, launchedAt: 0 })).toBeGreaterThan(MINUTE + 100_000);
    expect(limitEnd({ limit, launchedAt: 7 })).toBe(limit.resumesAt);
    expect(limitEnd({ limit: limitAfter(lifted(limit, 8), events), launchedAt: 0 })).toBe(8);
  });

  test.each([
    ['Your quota will reset after 19h14m47s.', '2030-01-02T07:14:47'],
    ['Please retry in 34.5s.', '2030-01-01T12:00:34.500'],
    ['Rate limit reached. Please try again in 6m0s. Visit the docs.', '2030-01-01T12:06:00'],
    ['Please try again in 820ms.', '2030-01-01T12:00:00.820'],
    ['You have hit your usage limit (plus plan). Try again in ~137 min.', '2030-01-01T14:17:00'],
    ['It will reset in 2 days, 3 hours and 1 minute.', '2030-01-03T15:01:00'],
    ['Try again in a moment, or reset in 3 steps.', undefined],
    ['Access resets at 2:55 PM PST.', '2030-01-01T14:55:59'],
    ['Access resets at 12:05 AM GMT+1.', '2030-01-02T00:05:59'],
  ])('may give its reset in words: %s', (words, reset) => {
    expect(resetInWords(words, local('2030-01-01T12:00'))).toBe(reset && local(reset));
  });

  test('that an agent records at every try holds only once the agent has given up', () => {
    const tried = { type: 'trouble', cause: refusalOf({ words: '429 Please try again in 2 hours.' }), at: MINUTE };
    expect(limitAfter(undefined, [tried])).toBeUndefined();
    expect(limitAfter(undefined, afterGivingUp([tried])).resumesAt).toBe(121 * MINUTE + 10_000);
    expect(limitAfter(undefined, afterGivingUp([tried, { type: 'tool-call', at: 2 * MINUTE }]))).toBeUndefined();
  });

  test.each(['400 billing_error Credit balance is too low', '402 Insufficient Balance', '429 insufficient_quota'])(
    'needs a person when the money has run out: %s',
    (error) => expect(refusalOf({ words: error })).toMatchObject({ type: 'limit', needsPerson: true }),
  );

  test("claude's continuation answers every prompt that met it, and says so if they were several", () => {
    const prompt = (text) => [{ type: 'prompt', by: 'user', text }, met(0, { mayContinue: true })];
    const armed = [...prompt('one'), { type: 'continuation', armed: true }];
    const goesOn = [
      { type: 'prompt', by: 'agent', about: 'limit' },
      { type: 'text', text: 'Done.', final: true },
    ];
    const outcomes = (...events) =>
      worksOf(events.flat().map((event, at) => ({ ...event, at })))
        .slice(1)
        .map(({ continuation, failure, said, shared }) => continuation ?? failure ?? [said, shared]);
    expect(outcomes(armed)).toEqual(['armed']);
    expect(outcomes(armed, { type: 'continuation', armed: false })).toEqual(['rate-limit']);
    expect(outcomes(armed, goesOn)).toEqual([['Done.', false]]);
    expect(outcomes(armed, prompt('two'), goesOn)).toEqual(Array(2).fill(['Done.', true]));
  });

  test('a timer that does not go off is not waited for', () => {
    const waits = (timer) => stallOf('timer', { continuation: 'armed' }, { wallTime: 5, limitEnd: 9, ...timer }).waits;
    expect([waits({}), waits({ wallTime: 9 }), waits({ agentGone: true })]).toEqual([true, false, false]);
  });
});

describe('a message that persists', () => {
  const tried = (message, ...endings) =>
    endings
      .flatMap((ending) => [{ type: 'began', attempt: { id: 'a' } }, { type: 'taken' }, ending].flat())
      .reduce((now, event, index) => transition(now, event, 1000 * (index + 1)), message);
  const failed = (reason, more) => ({ type: 'failed', reason, ...more });
  const persisting = { ...QUEUED, persist: true };

  test('gives up after five tries without progress', () => {
    const four = Array(4).fill(failed('api-error'));
    const progress = failed('api-error', { progressed: true });
    expect(outlineOf(tried(persisting, ...four, progress, ...four))).toMatchObject({ state: 'queued', turns: 9 });
    expect(outlineOf(tried(persisting, ...four, failed('exited')))).toMatchObject({ state: 'failed', turns: 5 });
  });

  test('has one receipt for all its turns', () => {
    const usage = { input: 10, output: 1 };
    const answered = tried(persisting, failed('rate-limit', { usage }), { type: 'answered', usage });
    const delivered_at = new Date(2000).toISOString();
    expect(outlineOf(answered)).toMatchObject({ turns: 2, delivered_at, usage: { input: 20, output: 2 } });
  });

  const stalled = { type: 'stalled', until: 'timer' };
  const lost = { type: 'abandoned', reason: 'pane-gone', keepsQueue: true };
  test.each([
    [persisting, failed('interrupted'), 'failed'],
    [persisting, { type: 'abandoned', reason: 'restart' }, 'failed'],
    [persisting, lost, 'queued'],
    [QUEUED, lost, 'failed'],
    [QUEUED, failed('rate-limit'), 'failed'],
    [{ ...QUEUED, outlastsLimit: true }, failed('rate-limit'), 'queued'],
    [{ ...QUEUED, outlastsLimit: true }, failed('api-error'), 'failed'],
    [QUEUED, [stalled, lost], 'queued'],
    [QUEUED, [stalled, { type: 'unstalled', calledOff: true }, failed('rate-limit')], 'failed'],
  ])('goes on only where it should: case %#', (message, ending, state) => {
    expect(outlineOf(tried(message, [ending].flat())).state).toBe(state);
  });

  const sent = { submittedAt: 0 };
  test.each([
    ['never submitted', {}, undefined, 'text'],
    ['an agent with no transcript', sent, undefined, 'unsure'],
    ['in the conversation', sent, { work: {}, isCurrent: true }, 'carry-on'],
    ['taken back out', sent, { work: { withdrawn: true }, isCurrent: true }, 'text'],
    ['begun in another conversation', sent, { work: { begun: true }, isCurrent: false }, 'unsure'],
    ['missing from a conversation that is kept', sent, { keepsRecords: true }, 'text'],
    ['missing, where nothing is kept', sent, { keepsRecords: false }, 'unsure'],
    ['recorded once, and now missing', { ...sent, prompt: {} }, { keepsRecords: true }, 'unsure'],
  ])('has its text sent again only if that is safe: %s', (_, attempt, trace, way) => {
    expect(howToRetry(attempt, { at: MINUTE }, trace)).toBe(way);
  });
});

describe('the loop guard', () => {
  const LIMITS = { loop_limit: 20, loop_budget: 500 };
  /** How many of `count` messages go before one is held. */
  function passing(count, pairAt, { gapMs = 100, limits = LIMITS, between = () => {} } = {}) {
    let now = 0;
    const guard = new LoopGuard({ wall: () => now });
    for (let sent = 0; sent < count; sent++, now += gapMs) {
      const [sender, tabId] = pairAt(sent);
      if (guard.holds({ sender, tabId, workspace: '/' }, [], limits)) return sent;
      guard.count({ sender, tabId, workspace: '/' });
      between(guard, sent);
    }
    return count;
  }
  const pair = (sent) => (sent % 2 ? 'ba' : 'ab');

  test('holds a quick pair by the limit, and a slow one by the budget', () => {
    expect([passing(999, pair), passing(999, pair, { gapMs: MINUTE })]).toEqual([40, 500]);
    expect(passing(999, pair, { limits: { loop_limit: 0, loop_budget: 0 } })).toBe(999);
    const between = (guard, sent) => sent % 400 === 0 && guard.heardFromOutside('/');
    expect(passing(999, pair, { gapMs: MINUTE, between })).toBe(999);
  });

  test('lets a lead hand out 30 tasks and get 30 reports', () => {
    expect(passing(60, (sent) => (sent < 30 ? ['lead', `w${sent % 3}`] : [`w${sent % 3}`, 'lead']))).toBe(60);
  });

  test('and a schedule keep back nothing behind them', () => {
    const queued = [{ looping: true }, { notBefore: 9 }, { id: 'plain' }];
    expect([headOf(queued, 8), headOf(queued, 9)]).toEqual([queued[2], queued[1]]);
  });
});

describe('--at', () => {
  const now = local('2030-01-31T12:00:30');
  test.each([
    ['12:01', local('2030-01-31T12:01')],
    ['12:00', local('2030-02-01T12:00')],
    ['6:30', local('2030-02-01T06:30')],
    ['2030-02-02', local('2030-02-02T00:00')],
    ['2030-02-02 06:30', local('2030-02-02T06:30')],
    ['2030-02-02T06:30:05+02', Date.UTC(2030, 1, 2, 4, 30, 5)],
    ['2030-02-02T06:30:05.250Z', Date.UTC(2030, 1, 2, 6, 30, 5, 250)],
  ])('takes %s', (text, at) => expect(timeToCome(text, now)).toBe(at));

  test.each([
    ...['24:00', '12:60', '1230', 'tomorrow', '2030-02-30T06:30', '2030-02-02T25:00', ''].map((text) => [
      text,
      /HH:MM/,
    ]),
    ['2030-01-31T12:00', /past/],
    ['2032-01-01', /a year/],
  ])('refuses "%s"', (text, cause) => expect(() => timeToCome(text, now)).toThrow(cause));
});

test('the progress bar shows even one failure, and fits its terminal', () => {
  const held = [{ tab: 'worker-1', hold: 'dialog', resumes_at: null }];
  const progress = { succeeded: 49, failed: 1, left: 50, held };
  expect(progressLine(progress, 80)).toBe('[#########x..........] 50/100, 1 failed  worker-1: dialog');
  expect(progressLine(progress, 40)).toHaveLength(39);
});
