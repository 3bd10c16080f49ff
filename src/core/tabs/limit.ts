// A tab's usage limit or lost login, as a pure function of what its conversation shows.
import type { ConversationEvent, LimitFacts } from '../../agents/events.js';
import { resetInWords } from '../../agents/refusals.js';
import type { Limit, TabRecord } from './record.js';

/** Added to a reset time, as the vendor's clock may differ from ours. */
const MARGIN_MS = 10_000;
/** The pauses between tries when the reset is unknown or has passed. */
const BACK_OFF_MINUTES = [1, 3, 9, 27, 30];
/** The first try is at once, as another process may have renewed the token. */
const SIGN_IN_BACK_OFF_SECONDS = [0, 30, 60, 120, 240];
/** Claude goes on by itself up to 100 s after the reset. */
const CONTINUATION_MS = 180_000;

export function limitMet(limit: Limit | undefined, facts: LimitFacts, at: number, agent?: string): Limit {
  const { times = 0, began = at } = (!limit?.signedOut && limit) || {};
  if (facts.needsPerson) return { since: at, times, agent, words: facts.words };
  const resetsAt = facts.resetsAt ?? resetInWords(facts.words ?? '', at) ?? 0;
  if (resetsAt > at) return { since: at, resumesAt: resetsAt + MARGIN_MS, times, agent };
  // Meeting the same limit again before its reset, as when its dialog is closed, changes nothing.
  if (limit?.resumesAt && at < limit.resumesAt && !limit.signedOut) return { ...limit, since: at };
  return { since: at, resumesAt: at + 60_000 * (BACK_OFF_MINUTES[times] ?? 30), times: times + 1, began, agent };
}

export function loginRefused(limit: Limit | undefined, words: string | undefined, at: number, agent?: string): Limit {
  const { times = 0, began = at } = (limit?.signedOut && limit) || {};
  const resumesAt = at + 1000 * (SIGN_IN_BACK_OFF_SECONDS[times] ?? 300);
  return { since: at, resumesAt, times: times + 1, began, agent, signedOut: true, words };
}

export const kindOf = (limit: Limit | undefined): 'signed-out' | 'rate-limit' =>
  limit?.signedOut ? 'signed-out' : 'rate-limit';

export const resetOf = (limit: Limit | undefined): number | undefined =>
  limit?.signedOut ? undefined : limit?.resumesAt;

/** Idempotent: applying the same events again changes nothing. */
export function limitAfter(before: Limit | undefined, events: ConversationEvent[], agent?: string): Limit | undefined {
  let limit = before;
  for (const event of events) {
    const isNews = event.at > (limit?.since ?? 0);
    if (event.type === 'limit' && isNews) limit = limitMet(limit, event, event.at, agent);
    if (event.type === 'signed-out' && isNews) limit = loginRefused(limit, event.words, event.at, agent);
    if ((event.type === 'text' || event.type === 'tool-call') && isNews) limit = undefined;
    if (event.type === 'continuation' && limit && !limit.lifted && event.at >= limit.since)
      limit = { ...limit, continues: event.armed || undefined };
  }
  return limit;
}

/** When the limit stops holding the tab, in which `agent` runs. An agent's own timer ends with its process. */
export function limitEnd(
  { limit, launchedAt }: Pick<TabRecord, 'limit' | 'launchedAt'>,
  agent?: string | null,
): number {
  if (!limit || (agent && limit.agent && agent !== limit.agent)) return 0;
  const continues = limit.continues && limit.since >= launchedAt;
  return (limit.resumesAt ?? Number.POSITIVE_INFINITY) + (continues ? CONTINUATION_MS : 0);
}

/** The limit after someone has asked for a try now. It stays stored, so that rereading its events does not bring it back. */
export const lifted = (limit: Limit, at: number): Limit => ({
  ...limit,
  continues: undefined,
  resumesAt: at,
  lifted: true,
});
