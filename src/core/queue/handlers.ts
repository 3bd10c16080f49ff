import { STILL_SCREEN_MS } from '../../agents/classify.js';
import { pause } from '../../base/system/async.js';
import { CsError } from '../../protocol/errors.js';
import type { Call, Handlers } from '../../protocol/handlers.js';
import type { queueMethods } from '../../protocol/methods/queue.js';
import type { TabRegistry } from '../tabs/registry.js';
import { lookAt, selectAndLook, selectTabs } from '../tabs/select.js';
import type { Snapshot } from '../tabs/snapshot.js';
import type { Tab } from '../tabs/tab.js';
import { claim, isAtLimit, leaveAtLimit } from './asking.js';
import { watchFailures } from './drain.js';
import type { Enqueuer } from './enqueuer.js';
import { explain } from './explain.js';
import { listMessages } from './listing.js';
import { goesOn, isInPool, isOpen, type Message, stateOf, wasDelivered } from './message.js';
import { compilePattern, OutputSearch } from './output-match.js';
import type { Queues } from './queues.js';
import { willRelaunch } from './relaunching.js';
import { checkRetries, findMessage, retry } from './retrying.js';
import { poolsInReach, selectQueues } from './selection.js';
import { type Awaited, FINISHING, stillThere, type Waits } from './waits.js';

/** For how long a cancel waits for the work so far to be committed. */
const LONGEST_CLOSING_MS = 10_000;

/** Of an agent with no profile, only the quiet can be known. */
const isAtRest = ({ status }: Tab, { unprofiled, observation }: Snapshot) =>
  unprofiled ? observation.quietMs >= STILL_SCREEN_MS : status.state === 'idle';

interface Services {
  registry: TabRegistry;
  queues: Queues;
  enqueuer: Enqueuer;
  waits: Waits;
}

export function queueHandlers({ registry, queues, enqueuer, waits }: Services): Handlers<typeof queueMethods> {
  const { ledger } = queues;

  const find = (id: string, call: Pick<Call, 'canSee'>) => findMessage(ledger, id, call);

  return {
    'queue.send': (request, call) => enqueuer.send(request, call),

    'queue.sendEach': (request, call) => enqueuer.sendEach(request, call),

    'queue.pools': ({ all }, call) => ({
      pools: poolsInReach(queues.pools, call, all).map((pool) => queues.pools.view(pool)),
    }),

    'queue.stream': (request, call) => enqueuer.stream(request, call),

    'queue.list': (request, call) => listMessages(request, call, registry, queues),

    'queue.show': ({ id }, call) => queues.view(find(id, call)),

    async 'queue.wait'({ ids, until, maxHoldMs, leavesAtLimit }, call) {
      const messages = new Map(ids.map((id) => [id, find(id, call)]));
      const unfinished = until === 'reply' ? isOpen : (message: Message) => isOpen(message) && !wasDelivered(message);
      // A guest who may only view can wait, but not for another's message in a way that changes it.
      const speaksFor = ({ guest }: Message) => !call.guest || call.guest === guest;
      function tabToWaitFor(message: Message): Awaited | [] {
        if (!unfinished(message)) return [];
        const tab = registry.get(message.tabId);
        if (!tab) return (isInPool(message) && queues.pools.of(message)) || FINISHING;
        if (!leavesAtLimit || !isAtLimit(message, tab)) return stillThere(tab, [message]);
        if (speaksFor(message)) leaveAtLimit(message, tab, ledger);
        queues.workerOf(tab).kick();
        return [];
      }
      await waits.until({
        call,
        maxHoldMs,
        pending: () => [...messages.values()].flatMap(tabToWaitFor),
        wakeOn: (wake) =>
          ledger.changed.on(({ message }) => {
            if (!messages.has(message.id)) return;
            messages.set(message.id, message);
            wake();
          }),
      });
      for (const message of messages.values()) {
        const tab = registry.get(message.tabId);
        if (tab && until === 'reply' && !isOpen(message) && speaksFor(message)) claim(message, tab);
      }
      return { messages: ids.map((id) => queues.view(find(id, call))) };
    },

    async 'queue.cancel'({ id, withdraw }, call) {
      const before = find(id, call);
      if (withdraw && (before.phase.is !== 'waiting' || before.repeated || goesOn(before))) return queues.view(before);
      if (before.phase.is === 'typing')
        throw new CsError(
          'failed',
          `${id} is being typed and cannot be called back; \`cs terminal keys\` can interrupt the agent`,
        );
      const message = ledger.commit(before, { type: 'cancelled', reason: withdraw ? 'withdrawn' : undefined });
      if ((message.phase.is === 'closing' ? message.phase.next : message.phase).is !== 'cancelled')
        throw new CsError('failed', `${id} is ${stateOf(message)}, so there is nothing to cancel`);
      const tab = registry.get(message.tabId);
      if (tab && ledger.lastTyped(tab.id)?.id === id) queues.workerOf(tab).clearLeftover();
      else if (tab) queues.workerOf(tab).kick();
      const closed = (wake: () => void) => ledger.changed.on((change) => change.message.id === id && wake());
      if (isOpen(message)) await pause(LONGEST_CLOSING_MS, call.signal, closed);
      return queues.view(ledger.get(id) ?? message);
    },

    async 'queue.retry'({ id, now }, call) {
      const { tabId } = find(id, call);
      const [seen] = await lookAt(registry.live().filter((tab) => tab.id === tabId));
      const message = find(id, call);
      if (message.requestId === call.id) return queues.view(message);
      checkRetries(ledger, seen, [message], call);
      return queues.view(retry(queues, message, seen, { now, requestId: call.id }));
    },

    async 'queue.explain'({ name }, call) {
      const [seen] = await selectAndLook(registry, call, { name });
      return explain(seen, queues.workerOf(seen.tab));
    },

    async 'tabs.wait'({ selector, exit, match, maxHoldMs }, call) {
      const tabs = selectTabs(registry, call, selector);
      waits.refuseCircle(call, tabs);
      const matches = match === undefined ? undefined : compilePattern(match);
      const searches =
        matches && new Map(tabs.map((tab) => [tab, new OutputSearch(tab, queues.workerOf(tab).input, matches)]));
      let left: Tab[] = tabs;
      const failures =
        exit || searches ? () => [] : watchFailures(queues, selectQueues(registry, queues.pools, call, selector));

      async function isDone(tab: Tab): Promise<boolean> {
        const wasBusy = queues.workerOf(tab).busy || queues.ledger.working(tab.id).length > 0;
        const snapshot = await stillThere(tab).observer.look();
        if (searches && snapshot && searches.get(tab)?.found(snapshot)) return true;
        const ended = tab.closed.aborted || (snapshot?.pane.dead === true && (!!exit || !willRelaunch(tab, ledger)));
        if (searches && ended)
          throw new CsError('failed', `"${tab.name}" ended without printing a match; see \`cs terminal scrollback\``);
        return (
          ended ||
          (!exit && !searches && !!snapshot && !wasBusy && isAtRest(tab, snapshot) && !queues.workerOf(tab).busy)
        );
      }

      await waits.until({
        call,
        maxHoldMs,
        pollMs: searches ? 100 : 250,
        async pending() {
          // Idle must hold for all at once, as one tab's last act may be to poke another.
          const asked = exit || searches ? left : tabs;
          const done = await Promise.all(asked.map(isDone));
          left = asked.filter((_, index) => !done[index]);
          return left;
        },
        wakeOn(wake) {
          const stops = tabs.map((tab) => queues.workerOf(tab).rested.on(wake));
          return () => stops.map((stop) => stop());
        },
      });
      return { tabs: tabs.map((tab) => tab.view()), failed: failures().map((message) => queues.view(message, true)) };
    },
  };
}
