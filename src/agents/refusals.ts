// Tells an error that will pass from a usage limit, an empty account and a lost login.
import { parseJson } from '../base/system/expected.js';
import { oneLine } from '../protocol/text.js';
import type { Happening, LimitFacts, Refusal } from './events.js';

const UNIT_MS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };
const AMOUNT = /(\d+(?:\.\d+)?) ?(ms|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])/g;
const SPAN = new RegExp(`(?:resets?|retry|try again) (?:after|in) ~?((?:${AMOUNT.source},? ?(?:and )?)+)`);

const lengthOf = ([, count, unit = '']: RegExpMatchArray) =>
  Number(count) * UNIT_MS[(unit === 'ms' ? unit : unit[0]) as keyof typeof UNIT_MS];

/** When a limit resets, from words such as "reset after 19h14m47s" or "resets at 2:55 PM" that were written at `at`. */
export function resetInWords(words: string, at: number): number | undefined {
  const span = words.toLowerCase().match(SPAN)?.[1];
  if (span) return [...span.matchAll(AMOUNT)].reduce((sum, amount) => sum + lengthOf(amount), at);
  const [, hour, minute, half] = words.match(/resets at (\d{1,2}):(\d\d)\s*([ap]m)?/i) ?? [];
  if (!hour) return undefined;
  // The agent shows its own local time, and the seconds are left out.
  const time = new Date(at);
  time.setHours(half ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hour), Number(minute), 59, 0);
  if (time.getTime() < at) time.setDate(time.getDate() + 1);
  return time.getTime();
}

const LONGEST_WORDS = 400;

const LIMIT = /rate.?limit|usage.?limit|quota|too many requests|resource.?exhausted/i;
/** Also required for a 400, whose error may merely quote a name such as `get_quota`. */
const IS_REACHED = /reached|exceeded|exhausted|used up|too many|hit your/i;
/** A firewall or a moderator answers 403 to a request's content, which signing in cannot fix. */
const BLOCKED = /<html|<!doctype|firewall|cloudflare|request (was )?blocked|moderation|flagged/i;
const NEEDS_MONEY = new RegExp(
  [
    'out of credits|credit balance|credits are depleted|insufficient.(quota|balance|credits)|billing.error',
    'spend(ing)?.(cap|limit)|budget.(limit|exceeded)|specified (workspace )?API usage limit|key limit exceeded',
    'check your plan and billing|usage.not.included|upgrade to plus',
  ].join('|'),
  'i',
);
/** Google mentions billing in every rate limit, even one that resets. */
const RESETTING_QUOTA = /quota exceeded for metric|docs\/rate-limits/i;
const SIGNED_OUT =
  /authenticat|authori[sz]ation|unauthori[sz]ed|\bauth\b|auth_error|login.required|not.allowed$|account.on.hold/i;
const SAYS_SIGNED_OUT =
  /(sign|log)(ing)? ?in again|run \/login|not (logged|signed) in|API key (is )?(not valid|invalid|missing|expired)|(invalid|incorrect|no) (x-)?api.key|invalid_grant|token could not be refreshed/i;
const STATUS_IN_WORDS = /(?:^|\berror:? |\bstatus:? |\bHTTP |"code": ?)([45]\d\d)\b/i;

/** An error as an agent records it. `kind` is the agent's own name for it. */
interface RecordedError {
  words?: string;
  status?: number;
  kind?: string;
}

/** Agents often pass on the vendor's JSON whole. */
function sentenceIn(words: string): string {
  const quoted = words.match(/"message": ?("(?:[^"\\]|\\.)*")/)?.[1];
  const inner = quoted && parseJson<string>(quoted);
  return inner ? sentenceIn(inner) : oneLine(words.trim()).slice(0, LONGEST_WORDS);
}

export const limitFactsIn = (words: string): LimitFacts => ({
  words,
  needsPerson: (NEEDS_MONEY.test(words) && !RESETTING_QUOTA.test(words) && !resetInWords(words, 0)) || undefined,
});

/** Only for what the agent itself marks as an error, as a reply may quote one. */
export function refusalOf(
  { words: whole = '', status: given, kind = '' }: RecordedError,
  facts: LimitFacts = {},
): Refusal {
  const status = given ?? Number(whole.match(STATUS_IN_WORDS)?.[1]);
  const words = sentenceIn(whole) || kind || undefined;
  const all = `${kind} ${whole}`;
  const needsPerson = !facts.resetsAt && (status === 402 || limitFactsIn(all).needsPerson);
  if (needsPerson) return { type: 'limit', needsPerson, words };
  // Some vendors answer 400 or 403 when a plan's allowance is used up.
  const saysLimit = LIMIT.test(kind) || (LIMIT.test(whole) && (status !== 400 || IS_REACHED.test(whole)));
  if (status === 429 || (status !== 401 && saysLimit)) return { type: 'limit', ...facts, words };
  if (status === 403 && BLOCKED.test(whole)) return { type: 'error', words };
  const isSignedOut = status === 401 || status === 403 || SIGNED_OUT.test(kind) || SAYS_SIGNED_OUT.test(whole);
  return { type: isSignedOut ? 'signed-out' : 'error', words };
}

/** For a reply that the model did not end by itself. `reason` is the vendor's name for how it ended. */
export const stoppedFor = (reason: string): Happening => ({
  type: 'cut-off',
  words: `the model stopped with the reason "${oneLine(reason).slice(0, LONGEST_WORDS)}"`,
});
