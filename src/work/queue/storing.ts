// Stores one request as a message or a task, unless it repeats an earlier one.

import { textOfBody } from '../../core/messages/body.js';
import { newMessageId } from '../../core/messages/ledger.js';
import { hasLapsed, isOpen, type Message } from '../../core/messages/message.js';
import { CsError } from '../../protocol/errors.js';
import { MAX_POOL_DEPTH } from '../../protocol/limits.js';
import type { Task, TaskRequest } from '../tasks/task.js';
import { isTask, type Receipt, wasTurnedAway } from './receipt.js';
import type { WorkServices } from './services.js';
import { hasTerms } from './terms.js';

type Place = Pick<TaskRequest, 'pool' | 'tabId' | 'tab' | 'group' | 'looping'>;

export const roomFor = (place: Place, { tasks, ledger }: WorkServices): number =>
  place.pool ? MAX_POOL_DEPTH - tasks.countOpen(place.pool) : ledger.roomFor(place);

export function checkRoom(place: Place, count: number, services: WorkServices): void {
  if (!place.pool) services.ledger.checkRoom(place, count);
  else if (count > roomFor(place, services))
    throw new CsError(
      'queue-full',
      `the pool "${place.group}" is full (${MAX_POOL_DEPTH} messages); wait, or see \`cs queue list\` and cancel some`,
    );
}

const termsOf = ({ kind, fresh, notBefore, after, check, form, branch, replyTo, timeLimitMs }: TaskRequest) =>
  JSON.stringify([kind, !fresh, notBefore, after, check, form, branch?.name, replyTo?.tabId, timeLimitMs]);

/** Merges a repeated request into the earlier task, so that its sender loses nothing by it. */
function repeat(earlier: Task, request: TaskRequest, services: WorkServices): Task {
  const { tasks, ledger, control, receipts } = services;
  const { now, expiresAt, notBefore, looping, guest } = request;
  const wishes = { persist: request.persist || earlier.persist, asked: request.asked || earlier.asked };
  if (guest && guest !== earlier.guest) return earlier;
  if (hasLapsed(earlier) || (wasTurnedAway(earlier) && !ledger.wasSentAgain(earlier))) {
    checkRoom(request, 1, services);
    return control.retry(earlier, { ...wishes, now, expiresAt, notBefore, looping });
  }
  if (!isOpen(earlier) || earlier.round.deliveredAt) return earlier;
  const message = receipts.promptOf(earlier);
  if (message) ledger.commit(message, { type: 'repeated', now, expiresAt, ...wishes });
  const latest = expiresAt && earlier.expiresAt && Math.max(expiresAt, earlier.expiresAt);
  return tasks.commit(earlier.id, { ...wishes, repeated: true, now: now || earlier.now, expiresAt: latest });
}

/** The receipt with the request's key. An undelivered one counts only if its text is the same. */
export function repeatedByKey(
  request: TaskRequest,
  body: Buffer,
  { receipts, ledger }: WorkServices,
): Receipt | undefined {
  const keyed = request.dedupeKey ? receipts.byKey(request.tabId, request.dedupeKey) : undefined;
  if (!keyed || !(hasLapsed(keyed) || wasTurnedAway(keyed)) || (request.guest && request.guest !== keyed.guest))
    return keyed;
  return textOfBody(keyed, `${ledger.body(keyed) ?? ''}`) === textOfBody(request, `${body}`) ? keyed : undefined;
}

/** Throws, leaving nothing, when it cannot be stored. */
export function store(request: TaskRequest, body: Buffer, coalesce: boolean, services: WorkServices): Receipt {
  const { tasks, ledger } = services;
  const { tabId, requestId } = request;
  const keyed = repeatedByKey(request, body, services);
  // A guest must not requeue another sender's text or check.
  if (keyed && request.guest && request.guest !== keyed.guest) return keyed;
  if (keyed ? !isTask(keyed) : !hasTerms(request))
    return ledger.add(request, body, coalesce, keyed as Message | undefined);
  const resent = tasks.store.byRequest(tabId, requestId);
  if (resent) return resent;
  const isSame = (other: Task) =>
    other.phase.is === 'waiting' &&
    other.sent.turns === 0 &&
    termsOf(other) === termsOf(request) &&
    tasks.body(other)?.equals(body);
  const earlier = keyed ?? (coalesce ? tasks.open(tabId).find(isSame) : undefined);
  if (earlier && isTask(earlier)) return repeat(earlier, request, services);
  checkRoom(request, 1, services);
  return tasks.add({ task: tasks.draft(newMessageId(), request), body });
}
