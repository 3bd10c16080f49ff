// What is stored of a request to send, apart from its text and a task's terms.

import { isForAgent, type MessageRequest } from '../../core/messages/message.js';
import { callerTab, callingAgent } from '../../core/tabs/select.js';
import type { Send } from '../../protocol/methods/queue.js';
import type { Destination, Sender } from './destination.js';
import type { WorkServices } from './services.js';

export function requestOf(
  { address, tabs, kind }: Destination,
  request: Omit<Send, 'content'>,
  call: Sender,
  { registry, queues, receipts, config, loops }: WorkServices,
): MessageRequest & { pool?: string } {
  const settings = config.readOrLastGood();
  const { tabId, workspace, pool } = address;
  const sender = request.byPerson || !isForAgent({ kind }) ? undefined : callingAgent(registry, call);
  // A pool's loop limit grows with its number of tabs.
  const limits = { ...settings, loop_limit: settings.loop_limit * tabs.length };
  const notBefore = request.delayMs ? Date.now() + request.delayMs : request.notBefore;
  return {
    ...address,
    guest: call.guest,
    requestId: call.id,
    kind,
    sender,
    notBefore,
    from: call.guest ?? request.from ?? callerTab(registry, call)?.name ?? call.caller.user,
    now: request.now,
    byPerson: request.byPerson,
    first: (request.byPerson && !pool && queues.workerOf(tabs[0]).input.human.waitsAfterInterrupt) || undefined,
    dedupeKey: request.dedupeKey,
    expiresAt: request.ttlMs === undefined ? undefined : (notBefore ?? Date.now()) + request.ttlMs,
    persist: (kind === 'poke' && (request.persist ?? (!!pool || settings.persist))) || undefined,
    fresh: (kind === 'poke' && request.fresh) || undefined,
    asked: request.asks,
    looping: (sender && loops.holds({ sender, tabId, workspace }, receipts.open(tabId), limits)) || undefined,
  };
}

/** Tells the loop guard of a request. `isNew` says that it has stored a message. */
export function countForLoops(
  stored: MessageRequest,
  isNew: boolean,
  call: Sender,
  { registry, loops }: WorkServices,
): void {
  const { sender, tabId, workspace, byPerson } = stored;
  if (byPerson || !callingAgent(registry, call)) loops.heardFromOutside(workspace);
  else if (sender && isNew && !call.resent) loops.count({ sender, tabId, workspace });
}
