import * as z from 'zod';
import { CsError } from '../../protocol/errors.js';
import { MAX_MESSAGE_BYTES } from '../../protocol/limits.js';

/** What `cs`'s raw writes have left in a composer or on a shell's line. */
const ownText = z.object({
  text: z.string(),
  exact: z.boolean(),
  /** Its last line was entered, and the shell may be asking for the rest of the command. */
  continues: z.boolean().optional(),
});

export const messageRecord = z.object({
  id: z.string().regex(/^\w+$/),
  /** Its place in the queue. */
  seq: z.number(),
  tabId: z.string(),
  tab: z.string(),
  group: z.string(),
  workspace: z.string(),
  from: z.string(),
  /** The guest who sent it, which unlike `from` cannot be chosen. */
  guest: z.string().optional(),
  requestId: z.string(),
  kind: z.enum(['raw', 'shell', 'verbatim', 'poke']),
  /** The profile that `--submit` named. */
  agent: z.string().optional(),
  now: z.boolean().optional(),
  /** A retry of the message that is stuck in the composer, which nothing else can pass. */
  first: z.boolean().optional(),
  dedupeKey: z.string().optional(),
  /** Another request repeated it, so no one sender may withdraw it. */
  shared: z.boolean().optional(),
  queuedAt: z.number(),
  expiresAt: z.number().optional(),

  state: z.enum(['queued', 'delivered', 'answered', 'failed', 'unconfirmed', 'cancelled', 'expired', 'dropped']),
  reason: z.string().optional(),
  /** Stored before anything is typed. The stamps on the pane say how far it got. */
  attempt: z
    .object({
      id: z.string(),
      /** Everything that the composer should hold before the chord. */
      precededBy: z.string(),
      /** The text was in the composer already. */
      typed: z.boolean(),
      /** `--now` went into a turn, so a busy agent is no evidence that this message was taken. */
      intoTurn: z.boolean(),
    })
    .optional(),
  /** When, and at what log offset, it was last typed. */
  typedAt: z.number().optional(),
  logOffset: z.number().optional(),
  /** How the composer showed it. */
  echo: z.string().optional(),
  leaves: ownText.optional(),
  deliveredAt: z.number().optional(),
  /** Set until the turn that it started has an outcome. */
  turn: z.literal(true).optional(),
  replySource: z.enum(['transcript', 'screen']).optional(),
});

export type Message = z.infer<typeof messageRecord>;
export type OwnText = z.infer<typeof ownText>;

const UNSET = Object.fromEntries(Object.keys(messageRecord.shape).map((key) => [key, undefined]));

/** Receipts are kept by the thousand, and V8 takes five times the room for one that gains its keys as it goes. */
export const withEveryKey = (message: Message): Message => ({ ...UNSET, ...message });

export const isForAgent = ({ kind }: Pick<Message, 'kind'>): boolean => kind === 'poke' || kind === 'verbatim';

export function checkSize(bytes: number): void {
  if (bytes <= MAX_MESSAGE_BYTES) return;
  throw new CsError(
    'usage',
    'the message is over the limit of 1 MiB; save it to a file and send the path, or use --attach',
  );
}

const pokePrefix = (from: string) => `[from ${from}] `;

/** A last word that would make Enter open a picker or break the line. */
const ARMED_ENDING = /(\\|(^|\s)[@$:]\S*)$/;

/** The bytes to paste. A poke's prefix and final space keep anything in it from being a command. */
export function bodyOf(kind: Exclude<Message['kind'], 'raw'>, text: string, from: string): string {
  const clean = text.replace(/[^\P{Cc}\t\n]/gu, '');
  if (kind === 'poke') return `${pokePrefix(from)}${clean} `;
  return kind === 'verbatim' && ARMED_ENDING.test(clean.slice(-1000)) ? `${clean} ` : clean;
}

export function textOfBody({ kind, from }: Message, body: string): string {
  return kind === 'poke' ? body.slice(pokePrefix(from).length, -1) : body;
}

/** `/compact` and `!ls` may start no turn, and leave nothing in a transcript. */
export const isCommand = ({ kind }: Message, body: string): boolean => kind === 'verbatim' && /^\s*([/!]|$)/.test(body);
