// A person's changes to a queue. Each is made in one step, so it wins whole over a delivery or is refused.
import { CsError } from '../../protocol/errors.js';
import type { Handlers } from '../../protocol/handlers.js';
import { MAX_POOL_DEPTH } from '../../protocol/limits.js';
import type { steeringMethods } from '../../protocol/methods/steering.js';
import { lifted } from '../tabs/limit.js';
import type { TabRegistry } from '../tabs/registry.js';
import { callingAgent, lookAt, selectTabs } from '../tabs/select.js';
import type { Tab } from '../tabs/tab.js';
import { bodyOf } from './body.js';
import { drainHandlers } from './drain.js';
import type { LoopGuard } from './loop-guard.js';
import { goesOn, type Message, stateOf, wasTurnedAway } from './message.js';
import type { Queues } from './queues.js';
import { checkRetries, findMessage, retry } from './retrying.js';
import { idsOf, selectQueues } from './selection.js';
import type { Scan } from './store/store.js';
import { brokenDependency, dependentsFirst } from './tasks/dependencies.js';
import { poolIdOf } from './tasks/pools.js';
import type { Waits } from './waits.js';

interface Services {
  registry: TabRegistry;
  queues: Queues;
  waits: Waits;
  loops: LoopGuard;
}

/** Its place and its text are still the person's to change. */
const isUntouched = (message: Message) =>
  message.phase.is === 'waiting' && !message.first && !message.checkout && !goesOn(message);

function checkUntouched(message: Message, change: string): void {
  if (isUntouched(message)) return;
  const state = stateOf(message) === 'queued' ? 'under way' : stateOf(message);
  throw new CsError('failed', `${message.id} is ${state}, so it cannot be ${change}; only a waiting message can`);
}

export function steeringHandlers(services: Services): Handlers<typeof steeringMethods> {
  const { registry, queues, loops } = services;
  const { ledger } = queues;
  const views = (messages: Message[]) => ({ messages: messages.map((message) => queues.view(message, true)) });

  function kick(tab: Tab | undefined): void {
    if (!tab) return;
    const worker = queues.workerOf(tab);
    if (tab.observer.last) tab.setStatus({ hold: worker.holdAt(tab.observer.last) ?? null });
    worker.kick();
  }

  const loopingAt = ({ id, record }: Tab) =>
    ledger
      .open()
      .filter(({ looping, tabId, sender }) => looping && ([tabId, sender].includes(id) || tabId === poolIdOf(record)));

  function resume(tab: Tab): void {
    const { limit } = tab.record;
    tab.save({ pausedAt: undefined, limit: limit && tab.limited ? lifted(limit, Date.now()) : limit });
    queues.workerOf(tab).input.endWaitAfterInterrupt();
    const looping = loopingAt(tab);
    for (const message of looping) ledger.commit(message, { type: 'released', from: 'loop' });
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
      const message = findMessage(ledger, id, call);
      if (message.kind === 'poke' && !text.trim())
        throw new CsError('usage', `the text is empty; to take the message back, use \`cs queue cancel ${id}\``);
      const body = Buffer.from(message.kind === 'raw' ? text : bodyOf(message.kind, text, message.from));
      if (call.resent && ledger.body(message)?.equals(body)) return queues.view(message);
      checkUntouched(message, 'edited');
      if (message.asked)
        throw new CsError(
          'failed',
          `an ask waits for the reply to ${id} as it is; use \`cs queue cancel ${id}\`, and send a new message`,
        );
      // The text goes under its sender's name.
      if (call.guest && call.guest !== message.guest)
        throw new CsError('forbidden', `${id} is not yours; cancel it, and send one of your own`);
      return queues.view(ledger.edit(message, body));
    },

    'queue.move'({ id, to }, call) {
      const message = findMessage(ledger, id, call);
      const anchor = typeof to === 'string' ? undefined : findMessage(ledger, to.before, call);
      checkUntouched(message, 'moved');
      if (anchor?.id === id) throw new CsError('usage', 'a message cannot go before itself; name another');
      if (anchor && anchor.tabId !== message.tabId)
        throw new CsError('failed', `${anchor.id} is in the queue of another tab; name one that waits beside ${id}`);
      if (anchor) checkUntouched(anchor, 'passed');
      const others = ledger.queued(message.tabId).filter((other) => isUntouched(other) && other.id !== id);
      const place = anchor ? others.findIndex((other) => other.id === anchor.id) : to === 'first' ? 0 : others.length;
      ledger.reorder(others.toSpliced(place, 0, message));
      kick(registry.get(message.tabId));
      return queues.view(findMessage(ledger, id, call));
    },

    'queue.clear'({ selector }, call) {
      const selection = selectQueues(registry, queues.pools, call, selector);
      const waiting = idsOf(selection)
        .flatMap((id) => ledger.queued(id))
        .filter(({ phase }) => phase.is === 'waiting');
      // Each before those that it comes after, or it would fail on their account.
      const cancelled = new Map(
        dependentsFirst(waiting).map((one) => [one.id, ledger.commit(one, { type: 'cancelled' })]),
      );
      selection.tabs.forEach(kick);
      return views(waiting.flatMap(({ id }) => cancelled.get(id) ?? []));
    },

    async 'queue.retryFailed'({ selector, sinceMs, now }, call) {
      const { tabs, pool } = selectQueues(registry, queues.pools, call, selector);
      const selected = await lookAt(tabs);
      const failedIn = (place: Pick<Scan, 'tabId' | 'home'>) => {
        const headings = ledger.store.scan({
          ...place,
          states: ['failed'],
          since: Date.now() - sinceMs,
          count: MAX_POOL_DEPTH,
        });
        // An `ask` that failed was told to ask again, and may have.
        const isSettled = (message: Message) =>
          wasTurnedAway(message) || (message.asked && ledger.wasSentAgain(message));
        const failed = headings.reverse().flatMap(({ id }) => ledger.get(id) ?? []);
        return failed.filter((one) => !isSettled(one) && !brokenDependency(one, ledger) && one.requestId !== call.id);
      };
      const plans = [
        ...selected.map((seen) => ({
          seen,
          wanted: failedIn({ tabId: seen.tab.id }).filter((one) => !(pool && one.pool)),
        })),
        { seen: undefined, wanted: pool ? failedIn({ home: pool.id }) : [] },
      ];
      // Every queue is checked first, so that a refusal changes nothing.
      for (const { seen, wanted } of plans) checkRetries(ledger, seen, wanted, call);
      const again = { now, requestId: call.id };
      return views(plans.flatMap(({ seen, wanted }) => wanted.map((message) => retry(queues, message, seen, again))));
    },
  };
}
