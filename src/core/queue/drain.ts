// Waiting until some tabs, and their pool, have nothing left to do, and saying how it went.
import { inBackground } from '../../base/system/diagnostics.js';
import type { Handlers } from '../../protocol/handlers.js';
import { MAX_POOL_DEPTH } from '../../protocol/limits.js';
import type { Progress, steeringMethods } from '../../protocol/methods/steering.js';
import { MESSAGE_STATES, poolLabel } from '../../protocol/views.js';
import type { TabRegistry } from '../tabs/registry.js';
import type { Ledger } from './ledger.js';
import { hasSucceeded, isOpen, type Message, wasTurnedAway } from './message.js';
import type { Queues } from './queues.js';
import { type Selection, selectQueues } from './selection.js';
import { type Awaited, FINISHING, stillThere, type Waits } from './waits.js';

function touchedSince(
  ledger: Ledger,
  { tabs, pool }: Selection,
  since: number,
  states = [...MESSAGE_STATES],
): Message[] {
  const places = [...tabs.map(({ id }) => ({ tabId: id })), ...(pool ? [{ home: pool.id }] : [])];
  const headings = places.flatMap((place) => ledger.store.scan({ ...place, since, states, count: 2 * MAX_POOL_DEPTH }));
  return [...new Set(headings.sort((a, b) => a.seq - b.seq).map(({ id }) => id))].flatMap((id) => ledger.get(id) ?? []);
}

/** Call it when a wait begins, and what it returns when that ends: for what has failed of the work that was in hand. */
export function watchFailures({ ledger, pools }: Queues, selection: Selection): () => Message[] {
  const inHand = selection.tabs.flatMap(({ id }) => ledger.open(id).concat(ledger.lastTyped(id) ?? []));
  const pool = selection.pool && pools.of(selection.pool);
  const since = Math.min(pool?.open.size ? pool.since : Date.now(), ...inHand.map(({ queuedAt }) => queuedAt));
  return () =>
    touchedSince(ledger, selection, since, ['failed', 'unconfirmed', 'expired', 'dropped']).filter(
      (message) => !wasTurnedAway(message),
    );
}

interface Services {
  registry: TabRegistry;
  queues: Queues;
  waits: Waits;
}

export function drainHandlers({
  registry,
  queues,
  waits,
}: Services): Pick<Handlers<typeof steeringMethods>, 'queue.progress' | 'queue.drain'> {
  const { ledger, pools } = queues;

  /** With those that have joined the group since, and have a message of its pool. */
  const tabsOf = ({ tabs, pool }: Selection) => {
    const members = pool ? pools.tabsOf(pool).filter(({ id }) => ledger.open(id).some((one) => one.pool)) : [];
    return [...new Set([...tabs, ...members])];
  };

  function standingOf(selection: Selection): Pick<Progress, 'left' | 'held'> {
    const pool = selection.pool && pools.of(selection.pool);
    const tabs = tabsOf(selection);
    const held = tabs.flatMap((tab) => {
      const [first] = ledger.open(tab.id);
      const { hold, resumes_at = null } = first ? queues.view(first, true) : pool?.backlog.next() ? tab.view() : {};
      if (first && tab.status.state === 'blocked') return { tab: tab.name, hold: 'dialog' as const, resumes_at };
      return hold && hold !== 'busy' ? { tab: tab.name, hold, resumes_at } : [];
    });
    if (pool && pools.stallOf(pool)) held.unshift({ tab: poolLabel(pool.group), hold: 'no-agent', resumes_at: null });
    const own = tabs.flatMap(({ id }) => ledger.open(id)).filter(({ id }) => !pool?.open.has(id));
    return { left: own.length + (pool?.open.size ?? 0), held };
  }

  function awaitedIn(selection: Selection): Awaited[] {
    const pool = selection.pool && pools.of(selection.pool);
    const busy = tabsOf(selection).filter(({ id }) => ledger.countOpen(id) > 0);
    const rest: Awaited[] = pool?.open.size ? [ledger.countOpen(pool.id) > 0 ? pool : FINISHING] : [];
    return [...busy.map((tab) => stillThere(tab, ledger.open(tab.id))), ...rest];
  }

  return {
    'queue.progress'({ selector }, call) {
      const selection = selectQueues(registry, pools, call, selector);
      const pool = selection.pool && pools.of(selection.pool);
      // A pool's count is of its whole run, however late the wait begins.
      return { since: pool?.open.size ? pool.since : Date.now(), succeeded: 0, failed: 0, ...standingOf(selection) };
    },

    async 'queue.drain'({ selector, since, maxHoldMs }, call) {
      const selection = selectQueues(registry, pools, call, selector);
      const { tabs, pool } = selection;
      waits.refuseCircle(call, tabs);
      const seen = new Set<string>();
      const ended = { succeeded: new Set<string>(), failed: new Set<string>() };
      const follow = (message: Message) => {
        seen.add(message.id);
        for (const ids of Object.values(ended)) ids.delete(message.id);
        if (!isOpen(message) && !wasTurnedAway(message))
          ended[hasSucceeded(message) ? 'succeeded' : 'failed'].add(message.id);
      };
      touchedSince(ledger, selection, since).forEach(follow);
      const failures = watchFailures(queues, selection);
      let told = '';
      await waits.until({
        call,
        maxHoldMs,
        pending() {
          const progress = {
            since,
            succeeded: ended.succeeded.size,
            failed: ended.failed.size,
            ...standingOf(selection),
          };
          if (told !== JSON.stringify(progress)) inBackground('telling of progress', call.emit(progress));
          told = JSON.stringify(progress);
          return awaitedIn(selection);
        },
        wakeOn: (wake) =>
          ledger.changed.on(({ message, before }) => {
            if (tabs.some(({ id }) => id === message.tabId) || (pool && message.pool === pool.id)) follow(message);
            else if (!tabs.some(({ id }) => id === before?.tabId)) return;
            wake();
          }),
      });
      const views = (messages: Message[]) => messages.map((message) => queues.view(message, true));
      const endedIds = [...seen].filter((id) => ended.succeeded.has(id) || ended.failed.has(id));
      return {
        messages: views(endedIds.flatMap((id) => ledger.get(id) ?? [])),
        failedBefore: views(failures().filter(({ id }) => !seen.has(id))),
      };
    },
  };
}
