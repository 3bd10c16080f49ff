import { CsError, isCsError, type Remedy } from '../protocol/errors.js';
import { HOLDS } from '../protocol/holds.js';
import type { Reason } from '../protocol/reasons.js';
import { type MessageView, recipientOf } from '../protocol/views.js';
import type { Client } from './client.js';

type Stage = 'delivery' | 'reply';

const SEE_THE_TAB = { command: 'see `cs terminal scrollback`', tool: 'see read_screen' };

/** What each reason means. The remedy, where none is given, is a retry. */
const REASONS: Record<Reason, [cause: string, remedy?: string | Remedy]> = {
  'rate-limit': ['the agent is rate-limited', 'wait, then send again'],
  'signed-out': ["the agent's vendor refused its login", 'sign it in as `cs status` says, then send again'],
  incomplete: ['the reply was cut off, refused or empty', 'ask again, or ask for less at once'],
  'api-error': ['the turn ended in an API error', 'see the tab, then send again'],
  interrupted: ['the turn was interrupted or a tool was denied'],
  rejected: ['the agent did not accept that command'],
  exited: ['the program has exited'],
  restart: ['the tab was restarted'],
  close: ['the tab was closed', '`cs queue show` has the text to send elsewhere'],
  withdrawn: ['its sender gave up waiting'],
  revoked: ["its sender's access was revoked"],
  'pane-gone': ["the tab's pane is gone"],
  'agent-running': ['an agent had started in the tab, and this was for a shell'],
  'line-too-long': ['the program reads by lines and would cut one this long', "send a file's path instead"],
  'text-unreadable': ['its stored text is missing or damaged, so nothing was typed', 'send it again as a new message'],
  'reply-not-stored': [
    'the agent answered, but the reply could not be stored',
    { command: 'free some disk space; `cs history` has the reply', tool: 'read_history has the reply' },
  ],
  'no-fresh': [
    'its agent has no known command for a new conversation',
    'set `fresh` in its profile, or send without --fresh',
  ],
  'not-carried-on': ['it was cut short, and cs cannot tell how much of it the agent has done'],
  'composer-changed': ['it was typed, but then the composer held something else, so it was left alone'],
  'no-echo': ['it was typed, but never showed in the composer'],
  'not-submitted': ['it is in the composer, but the agent did not take it'],
  'enter-is-newline': [
    "it is in the composer, but the agent's Enter makes a new line, and no other key that cs knows submits",
    "set `submit` in the agent's profile to the bytes of the key that does, and then use `cs queue retry`",
  ],
  dependency: ['a message that it comes after has not succeeded', 'it goes on by itself when that one is retried'],
  check: [
    'its check did not pass',
    { command: '`cs queue show` has the output, and `cs queue retry` tries again', tool: 'mend the cause' },
  ],
  'bad-reply': [
    'the reply did not have the form that was asked for',
    { command: '`cs queue show` has the last reply', tool: 'read_history has the replies' },
  ],
  conflict: [
    'the branches that it comes after conflict',
    'merge one of them into the other, then use `cs queue retry`',
  ],
  branch: ['its branch could not be made'],
  commit: [
    'its work could not be committed, and is still in the worktree',
    '`cs queue show` names the worktree; mend the cause, and use `cs queue retry`',
  ],
  'commit-hook': [
    'a hook refused its commit, and the work is still in the worktree',
    '`cs task reply` asks for a mend',
  ],
  'no-change': ['it changed nothing', '`cs task reply` answers it, and `cs task accept` takes it as done'],
  unfinished: ['its work cannot be committed whole, and is still in the worktree', '`cs task reply` asks for a mend'],
  flagged: ['its work was flagged', '`cs task reply` asks for a mend, and `cs task accept` overrules the flag'],
  blocked: ['it has a question', '`cs task reply` answers it'],
  review: [
    'its review did not approve it',
    '`cs task reply` asks for a mend, and `cs task accept` overrules the review',
  ],
  'time-limit': ['it reached its time limit', '`cs queue retry` lets it go on from its work'],
  'no-reply-seen': ['the turn ended with no reply that cs could read', SEE_THE_TAB],
};

export const causeOf = (reason: Reason): string => REASONS[reason][0];

const localTime = (iso: string) =>
  new Date(iso).toLocaleString('en-GB', { weekday: 'short', hour: '2-digit', minute: '2-digit' });

function heldAtLimit(message: MessageView): CsError {
  const { id, resumes_at } = message;
  const when = resumes_at ? `after ${localTime(resumes_at)}` : 'when that is lifted';
  return new CsError(
    'rate-limit',
    `${id} to ${recipientOf(message)} has met a usage limit (rate-limit), and the work will go on ${when}`,
    {
      command: `do not send it again: \`cs queue wait ${id} --reply\` waits for it`,
      tool: 'ask with the same text then, which gets its reply and sends nothing',
    },
  );
}

/** Why a message did not get as far as was wanted; undefined when it did. */
export function shortfall(message: MessageView, wanted: Stage): CsError | undefined {
  if (wanted === 'reply' ? message.state === 'answered' : message.delivered_at) return undefined;
  const { id, state, reason, detail, seen_by_model, hold } = message;
  if (hold === 'signed-out')
    return new CsError('failed', `${id} to ${recipientOf(message)} is held (${hold}): ${HOLDS[hold].cause}`, {
      command: `sign it in as \`cs status\` says; do not send it again, as \`cs queue wait ${id} --reply\` waits for it`,
      tool: 'tell the user, and then ask with the same text, which gets its reply and sends nothing',
    });
  if (hold === 'rate-limit' || (state === 'queued' && message.resumes_at)) return heldAtLimit(message);
  const [cause, given] = reason ? REASONS[reason] : [];
  const what =
    state === 'delivered' ? 'got no reply' : state === 'failed' || state === 'expired' ? state : `is ${state}`;
  const retry = `\`cs queue retry ${id}\` sends it again${seen_by_model ? ', though the model has had it once' : ''}`;
  const sooner = reason === 'rate-limit' && message.resumes_at && `send again after ${localTime(message.resumes_at)}`;
  const remedy = (sooner || given) ?? (state === 'delivered' ? undefined : retry);
  return new CsError(
    reason === 'rate-limit' ? 'rate-limit' : 'failed',
    `${id} to ${recipientOf(message)} ${what}${cause ? ` (${reason}): ${cause}` : ''}${detail ? ` (${detail})` : ''}`,
    typeof remedy === 'string' ? { command: remedy, tool: remedy } : remedy,
  );
}

/** What `ask` prints. Nothing for a reply that has not passed its form or its check. */
export const answerOf = ({ state, value_text, reply }: MessageView): string | null =>
  state === 'answered' ? (value_text ?? reply) : null;

/** Why a reply may not be exactly the answer to its message. */
export function replyWarning({ tab, reply_source, shared }: MessageView): string | undefined {
  if (shared) return `"${tab}" was given another prompt in the same turn, so its reply may be to both (shared)`;
  if (reply_source === 'screen') return `the reply of "${tab}" was read from its screen, so it may be cut or wrapped`;
  return undefined;
}

interface Waiting {
  until: Stage;
  signal: AbortSignal;
  maxHoldMs?: number;
  node?: string;
  /** For `ask`: stop waiting for a message that meets a usage limit, unless it persists. */
  leavesAtLimit?: boolean;
  /** Whether to take back, after this error, those that are still waiting and that no one else has sent too. */
  withdrawAfter?(error: unknown): boolean;
}

export interface Waited {
  /** The current receipts, without any that could not be fetched. */
  messages: MessageView[];
  /** Why the wait ended early. */
  error?: unknown;
}

/** The wait of `ask`, `--wait`, `queue wait` and `ask_agent`. It never rejects, so that no receipt is lost with an error. */
export async function awaitReceipts(client: Client, ids: string[], waiting: Waiting): Promise<Waited> {
  const { until, signal, maxHoldMs, node, leavesAtLimit, withdrawAfter } = waiting;
  try {
    return await client.call('queue.wait', { ids, until, maxHoldMs, leavesAtLimit }, { signal, node });
  } catch (error) {
    const withdrawing = withdrawAfter?.(error);
    const asked = isCsError(error, 'link-lost') && !withdrawing ? [] : ids;
    const receipts = await Promise.allSettled(
      asked.map((id) => (withdrawing ? withdraw(client, id, node) : client.call('queue.show', { id }, { node }))),
    );
    return { messages: receipts.flatMap((receipt) => (receipt.status === 'fulfilled' ? receipt.value : [])), error };
  }
}

export const withdraw = (client: Client, id: string, node?: string): Promise<MessageView> =>
  client.call('queue.cancel', { id, withdraw: true }, { node });
