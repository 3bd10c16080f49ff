// Waiting until some tabs have nothing left to do, and saying how it went.
import { inBackground } from '../../base/system/diagnostics.js';
import type { Handlers } from '../../protocol/handlers.js';
import type { Progress, steeringMethods } from '../../protocol/methods/steering.js';
import { MESSAGE_STATES } from '../../protocol/views.js';
import type { TabRegistry } from '../tabs/registry.js';
import { selectTabs } from '../tabs/select.js';
import type { Tab } from '../tabs/tab.js';
import type { Ledger } from './ledger.js';
import { hasSucceeded, isOpen, type Message, wasTurnedAway } from './message.js';
import type { Queues } from './queues.js';
import { stillThere, type Waits } from './waits.js';

const MOST_RECEIPTS = 10_000;

function touchedSince(ledger: Ledger, tabs: Tab[], since: number, states = [...MESSAGE_STATES]): Message[] {
  const headings = tabs.flatMap(({ id }) => ledger.store.scan({ tabId: id, since, states, count: MOST_RECEIPTS }));
  return headings.sort((a, b) => a.seq - b.seq).flatMap(({ id }) => ledger.get(id) ?? []);
}

/** Call it when a wait begins, and what it returns when that ends: for what has failed of the work that was in hand. */
export function watchFailures(ledger: Ledger, tabs: Tab[]): () => Message[] {
  const inHand = tabs.flatMap(({ id }) => ledger.open(id).concat(ledger.lastTyped(id) ?? []));
  const since = Math.min(Date.now(), ...inHand.map(({ queuedAt }) => queuedAt));
  return () =>
    touchedSince(ledger, tabs, since, ['failed', 'unconfirmed', 'expired', 'dropped']).filter(
      (message) => !wasTurnedAway(message),
    );
}

export function drainHandlers({
  registry,
  queues,
  waits,
}: {
  registry: TabRegistry;
  queues: Queues;
  waits: Waits;
}): Pick<Handlers<typeof steeringMethods>, 'queue.progress' | 'queue.drain'> {
  const { ledger } = queues;

  function progressOf(tabs: Tab[], since: number, ended: Message[]): Progress {
    const open = tabs.map(({ id }) => ledger.open(id));
    const held = open.flatMap((messages) => {
      const { tab = '', hold, resumes_at = null } = messages[0] ? queues.view(messages[0], true) : {};
      return hold && hold !== 'busy' ? { tab, hold, resumes_at } : [];
    });
    const succeeded = ended.filter(hasSucceeded).length;
    return { since, succeeded, failed: ended.length - succeeded, left: open.flat().length, held };
  }

  return {
    'queue.progress': ({ selector }, call) => progressOf(selectTabs(registry, call, selector), Date.now(), []),

    async 'queue.drain'({ selector, since, maxHoldMs }, call) {
      const tabs = selectTabs(registry, call, selector);
      waits.refuseCircle(call, tabs);
      const seen = new Map(touchedSince(ledger, tabs, since).map((message) => [message.id, message]));
      const ended = () => [...seen.values()].filter((message) => !isOpen(message) && !wasTurnedAway(message));
      const failures = watchFailures(ledger, tabs);
      let told = '';
      await waits.until({
        call,
        maxHoldMs,
        pending() {
          const progress = progressOf(tabs, since, ended());
          if (told !== JSON.stringify(progress)) inBackground('telling of progress', call.emit(progress));
          told = JSON.stringify(progress);
          return tabs
            .filter((tab) => ledger.open(tab.id).length > 0)
            .map((tab) => stillThere(tab, ledger.open(tab.id)));
        },
        wakeOn: (wake) =>
          ledger.changed.on(({ message }) => {
            if (!tabs.some(({ id }) => id === message.tabId)) return;
            seen.set(message.id, message);
            wake();
          }),
      });
      const views = (messages: Message[]) => messages.map((message) => queues.view(message, true));
      return { messages: views(ended()), failedBefore: views(failures().filter(({ id }) => !seen.has(id))) };
    },
  };
}
