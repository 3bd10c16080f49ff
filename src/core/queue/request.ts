// What is stored of a request to send, apart from its text and a task's terms.
import type { Send } from '../../protocol/methods/queue.js';
import { callerTab, callingAgent } from '../tabs/select.js';
import type { Destination, Sender, SendingServices } from './destination.js';
import { isForAgent, type MessageRequest } from './message.js';

export function requestOf(
  { address, tabs, kind }: Destination,
  request: Omit<Send, 'content'>,
  call: Sender,
  { registry, queues, config, loops }: SendingServices,
): MessageRequest {
  const settings = config.readOrLastGood();
  const { tabId, workspace, pool } = address;
  const sender = request.byPerson || !isForAgent({ kind }) ? undefined : callingAgent(registry, call);
  // A pool is as many tabs as it has members.
  const limits = { ...settings, loop_limit: settings.loop_limit * tabs.length };
  const notBefore = request.delayMs ? Date.now() + request.delayMs : request.notBefore;
  return {
    ...{ ...address, guest: call.guest, requestId: call.id, kind, sender, notBefore },
    from: call.guest ?? request.from ?? callerTab(registry, call)?.name ?? call.caller.user,
    now: request.now,
    byPerson: request.byPerson,
    first: (request.byPerson && !pool && queues.workerOf(tabs[0]).input.attendance.waitsAfterInterrupt) || undefined,
    dedupeKey: request.dedupeKey,
    expiresAt: request.ttlMs === undefined ? undefined : (notBefore ?? Date.now()) + request.ttlMs,
    persist: (kind === 'poke' && (request.persist ?? (!!pool || settings.persist))) || undefined,
    fresh: (kind === 'poke' && request.fresh) || undefined,
    asked: request.asks,
    looping: (sender && loops.holds({ sender, tabId, workspace }, queues.ledger.open(tabId), limits)) || undefined,
  };
}

/** Tells the loop guard of a request. `isNew` says that it has stored a message. */
export function countForLoops(
  stored: MessageRequest,
  isNew: boolean,
  call: Sender,
  { registry, loops }: SendingServices,
): void {
  const { sender, tabId, workspace, byPerson } = stored;
  if (byPerson || !callingAgent(registry, call)) loops.heardFromOutside(workspace);
  else if (sender && isNew && !call.resent) loops.count({ sender, tabId, workspace });
}
