// Format 1 kept each message as three files in messages/: ID.json, ID.body and ID.reply.

import { existsSync, readdirSync, readFileSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { flush, moveAside, newerFormat, RecordFolder, writeAtomically } from '../../../base/store/folder.js';
import { outOfReach, parseJson, unless } from '../../../base/system/expected.js';
import { makePrivateDir, readText } from '../../../base/system/files.js';
import { FORMAT } from '../../../protocol/version.js';
import { MESSAGE_STATES } from '../../../protocol/views.js';
import { type Attempt, messageRecord, messageRequest, ownText } from '../message.js';
import type { Imported, MessageStore } from './store.js';

/** A cs of format 1 reads every .json file in the folder, and refuses to start when one has a higher format. */
const MARKER = 'format.json';

const oldRecord = messageRequest.extend({
  id: z.string().regex(/^\w+$/),
  seq: z.number(),
  queuedAt: z.number(),
  first: z.boolean().optional(),
  shared: z.boolean().optional(),
  state: z.enum(MESSAGE_STATES),
  reason: z.string().optional(),
  attempt: z.object({ id: z.string(), precededBy: z.string(), typed: z.boolean(), intoTurn: z.boolean() }).optional(),
  typedAt: z.number().optional(),
  logOffset: z.number().optional(),
  echo: z.string().optional(),
  leaves: ownText.optional(),
  deliveredAt: z.number().optional(),
  turn: z.literal(true).optional(),
  replySource: z.enum(['transcript', 'screen']).optional(),
});

type OldRecord = z.infer<typeof oldRecord>;

function phaseOf({ state, reason, attempt, turn, replySource }: OldRecord) {
  if (state === 'queued') return { is: attempt ? 'typing' : 'waiting' };
  if (turn) return { is: 'working' };
  if (state === 'answered') return { is: state, at: null, source: replySource ?? 'screen', shared: false };
  return { is: state, at: null, reason };
}

function attemptOf({
  attempt,
  typedAt,
  logOffset = 0,
  echo,
  leaves,
  deliveredAt,
  ...old
}: OldRecord): Attempt | undefined {
  if (typedAt === undefined) return undefined;
  const { id = old.id, precededBy = '', typed = false, intoTurn = old.now ?? false } = attempt ?? {};
  const progress = { logOffset, echo, leaves, deliveredAt, seenByModel: old.state === 'answered' || null };
  return { id, beganAt: typedAt, precededBy, pretyped: typed, intoTurn, ...progress };
}

const migrated = oldRecord
  .transform((old): unknown => {
    const [phase, attempt] = [phaseOf(old), attemptOf(old)];
    const requeued = phase.is === 'waiting';
    const attempts = { attempt: requeued ? undefined : attempt, earlierAttempts: requeued && attempt ? [attempt] : [] };
    return { ...old, repeated: old.shared, phase, ...attempts };
  })
  .pipe(messageRecord);

/** Makes a cs of format 1 refuse the state folder, where it would otherwise start with no messages. */
export async function closeToFormat1(stateDir: string): Promise<void> {
  const dir = join(stateDir, 'messages');
  const marker = join(dir, MARKER);
  const { format = 0 } = parseJson<{ format?: number }>(readText(marker) ?? '') ?? {};
  if (format > FORMAT) throw newerFormat(marker, format);
  if (format === FORMAT) return;
  makePrivateDir(dir);
  writeAtomically(marker, JSON.stringify({ format: FORMAT, movedTo: '../messages.db' }));
  await flush([marker, dir, stateDir]);
}

/** Safe to kill at any point: old files are removed only after the import, which skips what is already stored. */
export async function migrateFormat1(stateDir: string, store: MessageStore): Promise<void> {
  const folder = new RecordFolder(stateDir, 'messages', migrated);

  /** A text that cannot be read is set aside, and its message fails with that cause if it is still to be typed. */
  const unread = new Set<string>();
  const beside = (name: string) => {
    const bytes = unless(outOfReach, () => readFileSync(join(folder.dir, name)));
    if (!bytes && existsSync(join(folder.dir, name))) unread.add(name);
    return bytes;
  };
  function* messages(ids: string[]): Generator<Imported> {
    for (const id of ids) {
      const message = folder.load(id);
      if (message) yield { message, body: beside(`${id}.body`), reply: beside(`${id}.reply`)?.toString() };
    }
  }
  const ids = readdirSync(folder.dir).flatMap((name) => (name !== MARKER && name.match(/^(\w+)\.json$/)?.[1]) || []);
  if (ids.length > 0) {
    store.import(messages(ids));
    await flush([stateDir]);
  }

  // The text of a damaged record stays, for whoever mends it.
  for (const name of readdirSync(folder.dir)) {
    const id = name.match(/^(\w+)\.(json|body|reply)(\.tmp)?$/)?.[1];
    if (!id || name === MARKER || folder.wasSetAside(id)) continue;
    if (unread.has(name)) moveAside(stateDir, join(folder.dir, name), `messages-${name}`);
    else unlinkSync(join(folder.dir, name));
  }
}
