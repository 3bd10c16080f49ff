// Waiting until some tabs, and their pool, have nothing left to do, and saying how it went.
import { mapWithBreaks } from '../../base/system/async.js';
import { inBackground } from '../../base/system/diagnostics.js';
import { hasSucceeded, isOpen } from '../../core/messages/message.js';
import type { Heading } from '../../core/messages/store/store.js';
import type { Handlers } from '../../protocol/handlers.js';
import { MAX_POOL_DEPTH } from '../../protocol/limits.js';
import type { Progress, steeringMethods } from '../../protocol/methods/steering.js';
import { MESSAGE_STATES, poolLabel } from '../../protocol/views.js';
import { scanWithBreaks } from './listing.js';
import { isUnderWay, type Receipt, wasTurnedAway } from './receipt.js';
import { type Selection, selectQueues } from './selection.js';
import type { WorkServices } from './services.js';
import { type Awaited, FINISHING, stillThere } from './waits.js';

async function touchedSince(
  { ledger }: WorkServices,
  { tabs, pool }: Selection,
  since: number,
  states = [...MESSAGE_STATES],
): Promise<string[]> {
  const headings: Heading[] = [];
  for (const place of [...tabs.map(({ id }) => ({ tabId: id })), ...(pool ? [{ home: pool.id }] : [])])
    headings.push(...(await scanWithBreaks(ledger.store, { ...place, since, states, count: 2 * MAX_POOL_DEPTH })));
  return [...new Set(headings.sort((a, b) => a.seq - b.seq).map(({ id }) => id))];
}

/** Call it when a wait begins. The function that it returns gives the ids of what has failed since. */
export function watchFailures(services: WorkServices, selection: Selection): () => Promise<string[]> {
  const { ledger, pools, receipts } = services;
  const lastIn = (tabId: string) => receipts.get(ledger.lastTyped(tabId)?.id ?? '') ?? [];
  const inHand = selection.tabs.flatMap(({ id }) => receipts.open(id).concat(lastIn(id)));
  const pool = selection.pool && pools.of(selection.pool);
  const since = Math.min(pool?.open.size ? pool.since : Date.now(), ...inHand.map(({ queuedAt }) => queuedAt));
  const counted = (receipt?: Receipt) => (receipt && !wasTurnedAway(receipt) ? receipt.id : []);
  return async () => {
    const ids = await touchedSince(services, selection, since, ['failed', 'unconfirmed', 'expired', 'dropped']);
    return (await mapWithBreaks(ids, (id) => counted(receipts.get(id)))).flat();
  };
}

export function drainHandlers(
  services: WorkServices,
): Pick<Handlers<typeof steeringMethods>, 'queue.progress' | 'queue.drain'> {
  const { registry, receipts, pools, members, waits, dependencies } = services;

  /** With those that have joined the group since, and have a task of its pool. */
  const tabsOf = ({ tabs, pool }: Selection) => {
    const joined = pool ? members.tabsOf(pool).filter(({ id }) => receipts.open(id).some((one) => one.pool)) : [];
    return [...new Set([...tabs, ...joined])];
  };

  function leftIn(selection: Selection): Pick<Progress, 'left' | 'held'> {
    const pool = selection.pool && pools.of(selection.pool);
    const tabs = tabsOf(selection);
    const held = tabs.flatMap((tab) => {
      const open = receipts.open(tab.id);
      const first = open.find(isUnderWay) ?? receipts.queued(tab.id)[0];
      const { hold, resumes_at = null } = first ? receipts.view(first, true) : pool?.backlog.next() ? tab.view() : {};
      if (first && tab.status.state === 'blocked') return { tab: tab.name, hold: 'dialog' as const, resumes_at };
      return hold && hold !== 'busy' ? { tab: tab.name, hold, resumes_at } : [];
    });
    if (pool && members.stallOf(pool)) held.unshift({ tab: poolLabel(pool.group), hold: 'no-agent', resumes_at: null });
    const own = tabs.flatMap(({ id }) => receipts.open(id)).filter(({ id }) => !pool?.open.has(id));
    return { left: own.length + (pool?.open.size ?? 0), held };
  }

  function awaitedIn(selection: Selection): Awaited[] {
    const pool = selection.pool && pools.of(selection.pool);
    const busy = tabsOf(selection).filter(({ id }) => receipts.countOpen(id) > 0);
    const rest: Awaited[] = pool?.open.size ? [receipts.countOpen(pool.id) > 0 ? pool : FINISHING] : [];
    return [...busy.map((tab) => stillThere(tab, receipts.open(tab.id))), ...rest];
  }

  return {
    'queue.progress'({ selector }, call) {
      const selection = selectQueues(registry, pools, call, selector);
      const pool = selection.pool && pools.of(selection.pool);
      const { left, held } = leftIn(selection);
      // A pool's count is of its whole run, however late the wait begins.
      const since = pool && (pool.open.size > 0 || left === 0) ? pool.since : Date.now();
      return { since, succeeded: 0, failed: 0, left, held };
    },

    async 'queue.drain'({ selector, since, maxHoldMs }, call) {
      const selection = selectQueues(registry, pools, call, selector);
      const { tabs, pool } = selection;
      waits.refuseCircle(call, tabs);
      const seen = new Set<string>();
      const ended = { succeeded: new Set<string>(), failed: new Set<string>() };
      const follow = (receipt: Receipt | undefined) => {
        if (!receipt) return;
        seen.add(receipt.id);
        for (const ids of Object.values(ended)) ids.delete(receipt.id);
        if (!isOpen(receipt) && !wasTurnedAway(receipt))
          ended[hasSucceeded(receipt) ? 'succeeded' : 'failed'].add(receipt.id);
      };
      const isOurs = (one?: Receipt) => tabs.some(({ id }) => id === one?.tabId) || (!!pool && one?.pool === pool.id);
      const stop = receipts.changed.on(({ message }) => isOurs(message) && follow(message));
      const failures = watchFailures(services, selection);
      let told = '';
      try {
        await mapWithBreaks(await touchedSince(services, selection, since), (id) => follow(receipts.get(id)));
        await waits.until({
          call,
          maxHoldMs,
          async pending() {
            await dependencies.settled();
            const progress = {
              since,
              succeeded: ended.succeeded.size,
              failed: ended.failed.size,
              ...leftIn(selection),
            };
            if (told !== JSON.stringify(progress)) inBackground('telling of progress', call.emit(progress));
            told = JSON.stringify(progress);
            return awaitedIn(selection);
          },
          wakeOn: (wake) => receipts.changed.on(({ message, before }) => (isOurs(message) || isOurs(before)) && wake()),
        });
      } finally {
        stop();
      }
      const endedIds = [...seen].filter((id) => ended.succeeded.has(id) || ended.failed.has(id));
      return {
        messages: await receipts.views(endedIds, true),
        failedBefore: await receipts.views(
          (await failures()).filter((id) => !seen.has(id)),
          true,
        ),
      };
    },
  };
}
