// Manual changes to a queue. Each is atomic, so it either precedes a delivery or is refused.

import { mapWithBreaks } from '../../base/system/async.js';
import { bodyOf } from '../../core/messages/body.js';
import type { Scan } from '../../core/messages/store/store.js';
import { lifted } from '../../core/tabs/limit.js';
import { callingAgent, lookAt, type Seen, selectTabs } from '../../core/tabs/select.js';
import type { Tab } from '../../core/tabs/tab.js';
import { CsError } from '../../protocol/errors.js';
import type { Handlers } from '../../protocol/handlers.js';
import { MAX_POOL_DEPTH } from '../../protocol/limits.js';
import type { steeringMethods } from '../../protocol/methods/steering.js';
import { poolIdOf } from '../pools/pools.js';
import { dependentsFirst } from '../tasks/dependencies.js';
import { isInPool } from '../tasks/task.js';
import { cancel, untilEnded } from './cancelling.js';
import { drainHandlers } from './drain.js';
import { scanWithBreaks } from './listing.js';
import { isTask, type Receipt, stateOf, wasTurnedAway } from './receipt.js';
import { checkRetries, retry } from './retrying.js';
import { idsOf, selectQueues } from './selection.js';
import type { WorkServices } from './services.js';

export function editingHandlers(services: WorkServices): Handlers<typeof steeringMethods> {
  const { registry, queues, ledger, tasks, receipts, pools, members, health, dispatcher, dependencies, loops } =
    services;
  const views = async (some: Receipt[]) => ({
    messages: await receipts.views(
      some.map(({ id }) => id),
      true,
    ),
  });

  /** Whether a person may still move or edit the message or task. */
  function isUntouched(receipt: Receipt): boolean {
    const message = receipts.promptOf(receipt);
    const hasBegun = isTask(receipt) && (receipt.round.deliveredAt || receipt.says);
    return (
      receipt.phase.is === 'waiting' &&
      !hasBegun &&
      (!message || (message.phase.is === 'waiting' && !message.first && !message.setback))
    );
  }

  function checkUntouched(receipt: Receipt, change: string): void {
    if (isUntouched(receipt)) return;
    const state = stateOf(receipt) === 'queued' ? 'under way' : stateOf(receipt);
    throw new CsError('failed', `${receipt.id} is ${state}, so it cannot be ${change}; only a waiting message can`);
  }

  /** A place between two others is a fraction, so that a move among 10,000 changes few of them. */
  function placeInPool(id: string, others: Receipt[], place: number): void {
    const hurried = others.filter(({ now, placed }) => now && !placed);
    const lowest = Math.min(...others.map(({ seq }) => seq));
    const seqs = others.map(({ seq }, at) => (at < hurried.length ? lowest - hurried.length + at : seq));
    for (const [at, other] of hurried.entries()) tasks.commit(other.id, { placed: true, seq: seqs[at] });
    const after = seqs[place];
    tasks.commit(id, {
      placed: true,
      seq: after === undefined ? ledger.nextSeq() : ((seqs[place - 1] ?? after - 1) + after) / 2,
    });
  }

  function kick(tab: Tab | undefined): void {
    if (!tab) return;
    const worker = queues.workerOf(tab);
    if (tab.observer.last) tab.setStatus({ hold: worker.holdAt(tab.observer.last) ?? null });
    worker.kick();
  }

  const loopingAt = ({ id, record }: Tab) =>
    receipts
      .open()
      .filter(({ looping, tabId, sender }) => looping && ([tabId, sender].includes(id) || tabId === poolIdOf(record)));

  function resume(tab: Tab): void {
    const { limit } = tab.record;
    tab.save({
      pausedAt: undefined,
      limit: limit && (tab.limited || tab.signedOut) ? lifted(limit, Date.now()) : limit,
    });
    queues.workerOf(tab).input.human.endWaitAfterInterrupt();
    const looping = loopingAt(tab);
    for (const receipt of looping) {
      const message = receipts.promptOf(receipt);
      if (isTask(receipt)) tasks.commit(receipt.id, { looping: undefined });
      if (message) ledger.commit(message, { type: 'released', from: 'loop' });
    }
    health.forget(tab.id);
    for (const id of new Set([tab.id, ...looping.map(({ tabId }) => tabId)])) kick(registry.get(id));
  }

  return {
    ...drainHandlers(services),

    'queue.pause'({ selector }, call) {
      const tabs = selectTabs(registry, call, selector);
      for (const tab of tabs) tab.save({ pausedAt: tab.record.pausedAt ?? Date.now() });
      tabs.forEach(kick);
      return { tabs: tabs.map((tab) => tab.view()) };
    },

    'queue.resume'({ selector }, call) {
      const tabs = selectTabs(registry, call, selector);
      if (!callingAgent(registry, call)) for (const { record } of tabs) loops.forget(record.workspace);
      else if (tabs.flatMap(loopingAt).length > 0)
        throw new CsError(
          'forbidden',
          'only a person can end the hold on a loop, from outside any agent; stop sending, and end your turn',
        );
      tabs.forEach(resume);
      return { tabs: tabs.map((tab) => tab.view()) };
    },

    'queue.edit'({ id, text }, call) {
      const message = receipts.find(id, call);
      if (message.kind === 'poke' && !text.trim())
        throw new CsError('usage', `the text is empty; to take the message back, use \`cs queue cancel ${id}\``);
      const body = Buffer.from(message.kind === 'raw' ? text : bodyOf(message.kind, text, message.from));
      if (call.resent && ledger.body(message)?.equals(body)) return receipts.view(message);
      checkUntouched(message, 'edited');
      if (message.asked)
        throw new CsError(
          'failed',
          `an ask waits for the reply to ${id} as it is; use \`cs queue cancel ${id}\`, and send a new message`,
        );
      // An edited text keeps its sender's name, so a guest may edit only their own.
      if (call.guest && call.guest !== message.guest)
        throw new CsError('forbidden', `${id} is not yours; cancel it, and send one of your own`);
      if (!isTask(message)) return receipts.view(ledger.edit(message, body));
      tasks.store.putText('bodies', id, body);
      if (message.prompt) services.prompts.send(id);
      return receipts.view(tasks.commit(id, {}));
    },

    'queue.move'({ id, to }, call) {
      const message = receipts.find(id, call);
      const anchor = typeof to === 'string' ? undefined : receipts.find(to.before, call);
      checkUntouched(message, 'moved');
      if (anchor?.id === id) throw new CsError('usage', 'a message cannot go before itself; name another');
      if (anchor && anchor.tabId !== message.tabId)
        throw new CsError('failed', `${anchor.id} is in the queue of another tab; name one that waits beside ${id}`);
      if (anchor) checkUntouched(anchor, 'passed');
      const others = receipts.queued(message.tabId).filter((other) => isUntouched(other) && other.id !== id);
      const place = anchor ? others.findIndex((other) => other.id === anchor.id) : to === 'first' ? 0 : others.length;
      if (isInPool(message)) placeInPool(id, others, place);
      else ledger.reorder(others.toSpliced(place, 0, message).flatMap((one) => receipts.promptOf(one) ?? []));
      kick(registry.get(message.tabId));
      return receipts.view(receipts.find(id, call));
    },

    async 'queue.clear'({ selector }, call) {
      const selection = selectQueues(registry, pools, call, selector);
      const isWaiting = (one: Receipt | undefined): one is Receipt =>
        one?.phase.is === 'waiting' || (!!one && isTask(one) && receipts.promptOf(one)?.phase.is === 'waiting');
      const waiting = idsOf(selection)
        .flatMap((id) => receipts.queued(id))
        .filter(isWaiting);
      const cancelled = new Set<string>();
      const take = ({ id }: Receipt) => {
        const now = receipts.get(id);
        if (isWaiting(now)) cancelled.add(cancel(now, services).id);
      };
      const { id: poolId = '' } = selection.pool ?? {};
      dispatcher.suspended.add(poolId);
      try {
        // Dependents first, or they would fail when their dependency is cancelled.
        await mapWithBreaks(dependentsFirst(waiting), take);
      } finally {
        dispatcher.suspended.delete(poolId);
        if (selection.pool) members.wake(selection.pool);
      }
      selection.tabs.forEach(kick);
      for (const id of cancelled) if (tasks.getOpen(id)) await untilEnded(id, services, call.signal);
      return views(waiting.filter(({ id }) => cancelled.has(id)));
    },

    async 'queue.retryFailed'({ selector, sinceMs, now }, call) {
      const { tabs, pool } = selectQueues(registry, pools, call, selector);
      const selected = await lookAt(tabs);
      const failedIn = async (place: Pick<Scan, 'tabId' | 'home'>) => {
        const headings = await scanWithBreaks(ledger.store, {
          ...place,
          states: ['failed'],
          since: Date.now() - sinceMs,
          count: MAX_POOL_DEPTH,
        });
        // An `ask` that failed was told to ask again, and may have.
        const isSettled = (message: Receipt) =>
          wasTurnedAway(message) || (message.asked && ledger.wasSentAgain(message));
        const isWanted = (one: Receipt) =>
          !isSettled(one) && !(isTask(one) && dependencies.broken(one)) && one.requestId !== call.id;
        const failed = await mapWithBreaks(headings.reverse(), ({ id }) =>
          [receipts.get(id) ?? []].flat().filter(isWanted),
        );
        return failed.flat();
      };
      const plans: { seen?: Seen; wanted: Receipt[] }[] = [];
      for (const seen of selected)
        plans.push({ seen, wanted: (await failedIn({ tabId: seen.tab.id })).filter((one) => !(pool && one.pool)) });
      if (pool) plans.push({ wanted: await failedIn({ home: pool.id }) });
      // Every queue is checked first, so that a refusal changes nothing.
      for (const { seen, wanted } of plans) checkRetries(services, seen, wanted, call);
      const again = { now, requestId: call.id };
      const retried: Receipt[][] = [];
      for (const { seen, wanted } of plans) {
        const stillFailed = ({ id }: Receipt) =>
          [receipts.get(id) ?? []].flat().filter(({ phase }) => phase.is === 'failed');
        retried.push(
          ...(await mapWithBreaks(wanted, (one) =>
            stillFailed(one).map((failed) => retry(services, failed, seen, again)),
          )),
        );
      }
      return views(retried.flat());
    },
  };
}
