import * as z from 'zod';
import { CANCELLED_REASONS, DROPPED_REASONS, TURN_REASONS, UNCONFIRMED_REASONS } from '../../protocol/reasons.js';
import type { MessageState } from '../../protocol/views.js';

/** What `cs`'s raw writes have left in a composer or on a shell's line. */
export const ownText = z.object({
  text: z.string(),
  exact: z.boolean(),
  /** The last line was entered, and the shell may be asking for the rest of the command. */
  continues: z.boolean().optional(),
});

export const usage = z.object({ input: z.number(), output: z.number() }).optional();

/** One try at typing a message. It is stored before anything is typed, and the stamps on the pane say how far it got. */
const attempt = z.object({
  id: z.string(),
  /** Also the cursor from which the conversation is read. */
  beganAt: z.number(),
  /** The agent's process, where that is known. */
  pid: z.number().optional(),
  /** Text that raw writes left in the composer, and that is submitted with the message. */
  precededBy: z.string(),
  /** Typed in place of the message's text: a request to carry on, or the command for a new conversation. */
  said: z.string().optional(),
  clears: z.boolean().optional(),
  /** The text was in the composer already. */
  pretyped: z.boolean(),
  /** `--now` went into a turn, so a busy agent is no evidence that this message was taken. */
  intoTurn: z.boolean(),
  /** The log's end at the paste, and then at the first chord. */
  logOffset: z.number(),
  submittedAt: z.number().optional(),
  /** How the composer showed the pasted text. */
  echo: z.string().optional(),
  /** The paste never showed, and is to be made again. */
  unshown: z.boolean().optional(),
  /** The agent took the prompt, and kept a copy in the composer. */
  copyRemains: z.boolean().optional(),
  /** Text that a raw write left unsent. */
  leaves: ownText.optional(),
  deliveredAt: z.number().optional(),
  /** Where the agent recorded the prompt. */
  prompt: z.object({ conversation: z.string(), at: z.number(), mixed: z.boolean().optional() }).optional(),
  seenByModel: z.boolean().nullable(),
  /** Why the work has stopped. At a limit: the agent's own timer, its dialog, or its retries. Otherwise `no-answer`. */
  stalled: z.enum(['timer', 'dialog', 'retrying', 'no-answer']).optional(),
  stalledAt: z.number().optional(),
  /** The vendor's error message for the stall or the failure. */
  detail: z.string().optional(),
  /** The model said or did something before the try was cut short. */
  progressed: z.boolean().optional(),
  usage,
});

/** The last failure of a message that will be tried again. */
const setback = z.object({
  reason: z.enum(['rate-limit', 'signed-out', 'api-error', 'incomplete', 'exited', 'restart', 'pane-gone']),
  at: z.number(),
  retryAt: z.number().optional(),
  /** The tries in a row in which the model did nothing. */
  fruitless: z.number(),
  /** How many tries have failed, not counting usage limits and lost logins. */
  tries: z.number().optional(),
  /** The index in `earlierAttempts` of the first try since it was queued. */
  firstTry: z.number(),
});

/** Null in a receipt of format 1, which did not keep it. */
const at = z.number().nullable();

export const answered = z.object({
  is: z.literal('answered'),
  at,
  source: z.enum(['transcript', 'screen']),
  shared: z.boolean(),
  /** The reply is not exactly the model's last message, so no value may be read from it. */
  isLoose: z.boolean().optional(),
  usage,
});

export const failed = z.object({ is: z.literal('failed'), at, reason: z.enum(TURN_REASONS), usage });

export const otherEndings = [
  /** The text arrived, and no reply will follow. */
  z.object({ is: z.literal('delivered'), at, reason: z.literal('no-reply-seen').optional() }),
  z.object({ is: z.literal('unconfirmed'), at, reason: z.enum(UNCONFIRMED_REASONS) }),
  z.object({
    is: z.literal('cancelled'),
    at,
    reason: z.enum([...CANCELLED_REASONS, ...UNCONFIRMED_REASONS]).optional(),
  }),
  z.object({ is: z.literal('expired'), at }),
  z.object({ is: z.literal('dropped'), at, reason: z.enum(DROPPED_REASONS) }),
] as const;

const phase = z.discriminatedUnion('is', [
  z.object({ is: z.literal('waiting') }),
  z.object({ is: z.literal('typing') }),
  /** An agent has taken it, and its work has no outcome yet. */
  z.object({ is: z.literal('working') }),
  answered,
  failed,
  ...otherEndings,
]);

export const address = z.object({ tabId: z.string(), tab: z.string(), group: z.string(), workspace: z.string() });

/** What was asked for: the target, the sender and the conditions. The text is stored beside it. */
export const messageRequest = address.extend({
  from: z.string(),
  /** The guest who sent it, which unlike `from` cannot be chosen. */
  guest: z.string().optional(),
  requestId: z.string(),
  kind: z.enum(['raw', 'shell', 'verbatim', 'poke']),
  /** The profile that `--submit` named. */
  agent: z.string().optional(),
  now: z.boolean().optional(),
  /** Goes first in the queue: a retry of text that is stuck in the composer, or a person's words after an interrupt. */
  first: z.boolean().optional(),
  /** A person wrote it in one of `cs`'s own screens. */
  byPerson: z.boolean().optional(),
  dedupeKey: z.string().optional(),
  expiresAt: z.number().optional(),
  /** The message is not typed before this time. */
  notBefore: z.number().optional(),
  persist: z.boolean().optional(),
  fresh: z.boolean().optional(),
  /** Sent by `ask`, which wants the reply to exactly this text. */
  asked: z.boolean().optional(),
  /** A command of the agent's, such as `/model`. */
  command: z.boolean().optional(),
  /** The agent that sent it, for the loop guard, which holds those that are `looping`. */
  sender: z.string().optional(),
  looping: z.boolean().optional(),
  /** The id of the task that sent this message. Listings show the task instead. */
  partOf: z.string().optional(),
  /** Tells the agent to drop a task that has been handed to another agent. */
  withdraws: z.boolean().optional(),
  /** The message's task is not ready to send it, so later messages go first. */
  parked: z.boolean().optional(),
  /** No other message may follow until its outcome is certain. */
  exclusive: z.boolean().optional(),
  /** Ids of the receipts whose replies this message forwards. */
  carries: z.array(z.string()).optional(),
});

export const messageRecord = messageRequest.extend({
  id: z.string().regex(/^\w+$/),
  /** The message's place in the queue. */
  seq: z.number(),
  queuedAt: z.number(),
  /** Another request repeated it, so no one sender may withdraw it. */
  repeated: z.boolean().optional(),
  /** A person has moved it in the queue, so `now` no longer puts it ahead. */
  placed: z.boolean().optional(),
  /** With `fresh`: when the new conversation was begun. */
  clearedAt: z.number().optional(),
  /** The message has already waited out a usage limit, so another limit does not fail it. */
  outlastsLimit: z.boolean().optional(),
  setback: setback.optional(),
  phase,
  attempt: attempt.optional(),
  earlierAttempts: z.array(attempt),
});

export type MessageRequest = z.infer<typeof messageRequest>;
/** Only `transition` changes a message. */
export type Message = Readonly<z.infer<typeof messageRecord>>;
export type Phase = z.infer<typeof phase>;
export type Attempt = z.infer<typeof attempt>;
export type Setback = z.infer<typeof setback>;
export type Address = z.infer<typeof address>;
export type OwnText = z.infer<typeof ownText>;

export const isForAgent = ({ kind }: Pick<Message, 'kind'>): boolean => kind === 'poke' || kind === 'verbatim';

/** The state that a receipt shows. */
export function stateOf({ phase: { is }, attempt }: Message): MessageState {
  if (is === 'waiting' || is === 'typing') return 'queued';
  if (is !== 'working') return is;
  return attempt?.clears ? 'queued' : 'delivered';
}

export const isQueued = ({ phase }: Message): boolean => phase.is === 'waiting' || phase.is === 'typing';

/** The id that people see: the task's, for a message that a task sent. */
export const receiptIdOf = ({ id, partOf }: Pick<Message, 'id' | 'partOf'>): string => partOf ?? id;

export const isOpen = ({ phase }: { phase: { is: string } }): boolean => !('at' in phase);

/** When its text first arrived, since it was last queued. */
export function deliveredAt({ setback, attempt, earlierAttempts }: Message): number | undefined {
  const earlier = setback ? earlierAttempts.slice(setback.firstTry) : [];
  return (earlier.find((one) => one.deliveredAt) ?? attempt)?.deliveredAt;
}

export const wasDelivered = (message: Message): boolean => deliveredAt(message) !== undefined;

export const isStalled = ({ phase, attempt }: Message): boolean => phase.is === 'working' && !!attempt?.stalled;

/** A usage limit or a lost login. The vendor then serves no prompt at all, so a try does not count as failed. */
export const isLimitOrLogin = (reason: string | undefined): boolean =>
  reason === 'rate-limit' || reason === 'signed-out';

/** Whether an `ask` gave up at a known limit, with nothing typed. */
export const wasTurnedAway = ({ phase, attempt, setback }: Message): boolean =>
  phase.is === 'failed' && isLimitOrLogin(phase.reason) && !attempt && !setback;

export const hasSucceeded = ({ phase }: { phase: { is: string; reason?: string } }): boolean =>
  phase.is === 'answered' || (phase.is === 'delivered' && !phase.reason);

/** Whether the message ended undelivered by accident, so that a repeat may queue it again. */
export const hasLapsed = ({ phase }: { phase: { is: string; reason?: string } }): boolean =>
  phase.is === 'expired' || phase.is === 'dropped' || (phase.is === 'cancelled' && phase.reason === 'withdrawn');

export const attemptsOf = ({ earlierAttempts, attempt }: Message): Attempt[] => earlierAttempts.concat(attempt ?? []);

export const lastAttempt = (message: Message): Attempt | undefined => message.attempt ?? message.earlierAttempts.at(-1);
