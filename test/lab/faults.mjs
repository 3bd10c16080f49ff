// What goes wrong with real accounts and real models. The errors follow each vendor's documented shape.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { anthropic, chatCompletions, gemini, openai } from './vendors.mjs';

/** Gemini retries any other rate limit for ever. */
export const DAILY_QUOTA = {
  details: [{ '@type': 'type.googleapis.com/google.rpc.QuotaFailure', violations: [{ quotaId: 'RequestsPerDay' }] }],
};

const quotaFor = (retryDelay) => ({
  details: [
    {
      '@type': 'type.googleapis.com/google.rpc.ErrorInfo',
      reason: 'QUOTA_EXHAUSTED',
      domain: 'cloudcode-pa.googleapis.com',
    },
    { '@type': 'type.googleapis.com/google.rpc.RetryInfo', retryDelay },
  ],
});

/** The contents of the file `WHAT.AGENT` or `WHAT.AGENT.WORD` that applies to a request. */
export function standingOrder(dir, what, agent, body) {
  const applies = ([word, name, mark]) =>
    word === what && name === agent && (!mark || JSON.stringify(body).includes(mark));
  const file = readdirSync(dir).find((name) => applies(name.split('.')));
  try {
    return file && readFileSync(join(dir, file), 'utf8').trim();
  } catch {
    // A test has just lifted it.
    return undefined;
  }
}

// A subscription's usage limit, as each vendor reports it. README.md has the file's name and fields.
export function usageLimit(dir, agent, body) {
  const [end, kind, stated] = standingOrder(dir, 'limit', agent, body)?.split(' ') ?? [];
  if (!(end * 1000 > Date.now())) return undefined;
  const resetsAt = Number(stated ?? end);
  if (kind === 'outage') return { status: 500, error: { type: 'api_error', code: 500, message: 'lab outage' } };
  if (kind === 'credits' && agent === 'claude')
    return { status: 400, error: { type: 'invalid_request_error', message: 'Your credit balance is too low.' } };
  if (kind === 'credits' && agent !== 'codex')
    return { status: 402, error: { code: 402, message: 'Insufficient Balance' } };
  const prefixed = (prefix, fields) =>
    Object.fromEntries(Object.entries(fields).map(([key, value]) => [prefix + key, value]));
  const left = `${Math.ceil(resetsAt - Date.now() / 1000)}s`;
  const message = kind === 'stated' ? `Your quota will reset after ${left}.` : 'lab limit';
  if (agent === 'claude') {
    const fields = { status: 'rejected', reset: resetsAt, '5h-reset': resetsAt, '5h-utilization': '1.0' };
    const claim = {
      'representative-claim': kind === 'weekly' ? 'seven_day' : 'five_hour',
      'overage-status': 'rejected',
      'overage-disabled-reason': 'org_level_disabled',
    };
    const headers = { ...prefixed('anthropic-ratelimit-unified-', { ...fields, ...claim }), 'x-should-retry': 'false' };
    return { headers, error: { type: 'rate_limit_error', message } };
  }
  if (agent !== 'codex')
    return { error: { code: 429, message, ...(kind === 'stated' ? quotaFor(left) : DAILY_QUOTA) } };
  if (kind === 'credits') {
    const headers = { 'x-codex-rate-limit-reached-type': 'workspace_member_credits_depleted' };
    return { headers, error: { type: 'usage_limit_reached', plan_type: 'team' } };
  }
  const headers = prefixed('x-codex-primary-', {
    'used-percent': '100.0',
    'window-minutes': 300,
    'reset-at': resetsAt,
  });
  return { headers, error: { type: 'usage_limit_reached', plan_type: 'plus', resets_at: resetsAt } };
}

const ofAnthropic = (status, type, message) => [status, { type: 'error', error: { type, message } }];
const ofOpenai = (status, type, code, message) => [status, { error: { message, type, param: null, code } }];
const ofGoogle = (code, status, message) => [code, { error: { code, message, status } }];

const OPENAI_ERRORS = {
  401: ofOpenai(401, 'invalid_request_error', 'token_expired', 'Your authentication token has expired.'),
  403: ofOpenai(
    403,
    'invalid_request_error',
    'unsupported_country_region_territory',
    'Country, region, or territory not supported',
  ),
  overloaded: ofOpenai(
    503,
    'server_error',
    'server_is_overloaded',
    'The engine is currently overloaded, please try again later',
  ),
  'no-money': ofOpenai(
    429,
    'insufficient_quota',
    'insufficient_quota',
    'You exceeded your current quota, please check your plan and billing details.',
  ),
  capped: [429, { error: { type: 'usage_not_included', plan_type: 'free' } }],
  'too-long': ofOpenai(
    400,
    'invalid_request_error',
    'context_length_exceeded',
    'Your input exceeds the context window of this model.',
  ),
};

const HTTP_ERRORS = new Map([
  [
    anthropic,
    {
      401: ofAnthropic(401, 'authentication_error', 'OAuth token has expired. Please obtain a new token.'),
      403: ofAnthropic(403, 'permission_error', 'Your account does not have permission to use this resource.'),
      overloaded: ofAnthropic(529, 'overloaded_error', 'Overloaded'),
      'no-money': ofAnthropic(
        400,
        'invalid_request_error',
        'Your credit balance is too low to access the Anthropic API.',
      ),
      capped: ofAnthropic(
        400,
        'invalid_request_error',
        'You have reached your specified API usage limits. You will regain access on 2099-01-01 at 00:00 UTC.',
      ),
      'too-long': ofAnthropic(400, 'invalid_request_error', 'prompt is too long: 215000 tokens > 200000 maximum'),
    },
  ],
  [openai, OPENAI_ERRORS],
  [chatCompletions, OPENAI_ERRORS],
  [
    gemini,
    {
      401: ofGoogle(401, 'UNAUTHENTICATED', 'Request had invalid authentication credentials.'),
      403: ofGoogle(403, 'PERMISSION_DENIED', 'The caller does not have permission'),
      overloaded: ofGoogle(503, 'UNAVAILABLE', 'The model is overloaded. Please try again later.'),
      'no-money': ofGoogle(
        429,
        'RESOURCE_EXHAUSTED',
        'Your prepayment credits are depleted. Please go to AI Studio to manage your project and billing.',
      ),
      capped: ofGoogle(429, 'RESOURCE_EXHAUSTED', 'Your project has exceeded its monthly spending cap.'),
      'too-long': ofGoogle(
        400,
        'INVALID_ARGUMENT',
        'The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).',
      ),
    },
  ],
]);

const BLOCKED = [
  403,
  { type: 'error', error: { type: 'forbidden', code: 403, message: 'Request blocked by firewall' } },
];

/** The status and body with which a vendor refuses a request, or undefined for a fault of the reply itself. */
export const httpError = (api, kind) => (kind === 'blocked' ? BLOCKED : HTTP_ERRORS.get(api)[kind]);

export const HALF_A_REPLY = 'First I will change the half of';

/** Plays a reply that goes wrong. `wait` rejects when the agent hangs up. */
export async function playBadReply(kind, out, res, wait) {
  if (kind !== 'empty') out.text(HALF_A_REPLY);
  if (kind === 'hang') await wait(24 * 3_600_000);
  if (kind === 'dropped') return wait(300).then(() => res.destroy());
  if (kind !== 'no-end') out.end([], kind);
  res.end();
}
