import { STILL_SCREEN_MS } from '../../agents/classify.js';
import { anyOf, mapWithBreaks } from '../../base/system/async.js';
import { isOpen } from '../../core/messages/message.js';
import { willRelaunch } from '../../core/messages/relaunching.js';
import { lookAt, selectAndLook, selectTabs } from '../../core/tabs/select.js';
import type { Snapshot } from '../../core/tabs/snapshot.js';
import type { Tab } from '../../core/tabs/tab.js';
import { explain } from '../../core/turns/explain.js';
import { compilePattern, OutputSearch } from '../../core/turns/output-match.js';
import { CsError } from '../../protocol/errors.js';
import type { Call, Handlers } from '../../protocol/handlers.js';
import type { queueMethods } from '../../protocol/methods/queue.js';
import { isInPool } from '../tasks/task.js';
import { claim, isAtLimit, leaveAtLimit } from './asking.js';
import { cancelOne } from './cancelling.js';
import { watchFailures } from './drain.js';
import type { Enqueuer } from './enqueuer.js';
import { listMessages } from './listing.js';
import { deliveredAt, isUnderWay, type Receipt } from './receipt.js';
import { checkRetries, retry } from './retrying.js';
import { poolsInReach, selectQueues } from './selection.js';
import { type TaskCommandServices, taskNamed } from './task-handlers.js';
import { type Awaited, FINISHING, stillThere } from './waits.js';

/** An agent with no profile can be judged only by its screen being still. */
const isAtRest = ({ status }: Tab, { unprofiled, observation }: Snapshot) =>
  unprofiled ? observation.quietMs >= STILL_SCREEN_MS : status.state === 'idle';

export function queueHandlers(services: TaskCommandServices & { enqueuer: Enqueuer }): Handlers<typeof queueMethods> {
  const { registry, queues, ledger, receipts, pools, members, enqueuer, waits } = services;
  const find = (id: string, call: Pick<Call, 'canSee'>) => receipts.find(id, call);
  /** A guest's rights were checked for the id as it was given. */
  const findNamed = (name: string, call: Call) =>
    find((!call.guest && taskNamed(name, call, services)?.id) || name, call);

  return {
    'queue.send': (request, call) => enqueuer.send(request, call),

    'queue.sendEach': (request, call) => enqueuer.sendEach(request, call),

    'queue.pools': ({ all }, call) => ({
      pools: poolsInReach(pools, call, all).map((pool) => members.view(pool)),
    }),

    'queue.stream': (request, call) => enqueuer.stream(request, call),

    'queue.list': (request, call) => listMessages(request, call, services),

    'queue.show': ({ id }, call) => receipts.view(findNamed(id, call)),

    async 'queue.wait'({ ids, until, maxHoldMs, leavesAtLimit }, call) {
      const messages = new Map((await mapWithBreaks(ids, (id) => find(id, call))).map((one) => [one.id, one]));
      const current = (one: Receipt) => (isOpen(one) && receipts.get(one.id)) || one;
      const unfinished = until === 'reply' ? isOpen : (message: Receipt) => isOpen(message) && !deliveredAt(message);
      // A guest may wait for anyone's message, but the wait changes only their own.
      const mayChange = ({ guest }: Receipt) => !call.guest || call.guest === guest;
      function tabToWaitFor(message: Receipt): Awaited | [] {
        if (!unfinished(message)) return [];
        const tab = registry.get(message.tabId);
        if (!tab) return (isInPool(message) && pools.of(message)) || FINISHING;
        const prompt = receipts.promptOf(message);
        // A task's check and its commit need no tab.
        if (!prompt && !tab.live) return FINISHING;
        if (!leavesAtLimit || !prompt || !isAtLimit(prompt, tab)) return stillThere(tab, [message]);
        if (mayChange(message)) leaveAtLimit(message, prompt, tab, services);
        queues.workerOf(tab).kick();
        // A task whose message was turned away is about to end.
        return isOpen(current(message)) && !isOpen(ledger.get(prompt.id) ?? prompt) ? FINISHING : [];
      }
      await waits.until({
        call,
        maxHoldMs,
        pending: () => [...messages.values()].map(current).flatMap(tabToWaitFor),
        wakeOn: anyOf(
          (wake) =>
            receipts.changed.on(
              ({ message }) => messages.has(message.id) && messages.set(message.id, message) && wake(),
            ),
          (wake) => ledger.changed.on(({ message }) => messages.has(message.partOf ?? '') && wake()),
        ),
      });
      for (const message of [...messages.values()].map(current)) {
        const tab = registry.get(message.tabId);
        if (tab && until === 'reply' && !isOpen(message) && mayChange(message)) claim(message, tab);
      }
      return { messages: await receipts.views(ids) };
    },

    async 'queue.cancel'({ id, withdraw }, call) {
      const named = findNamed(id, call);
      await cancelOne(named, !!withdraw, services, call.signal);
      return receipts.view(find(named.id, call));
    },

    async 'queue.retry'({ id: name, now }, call) {
      const { id, tabId } = findNamed(name, call);
      const [seen] = await lookAt(registry.live().filter((tab) => tab.id === tabId));
      const message = find(id, call);
      if (message.requestId === call.id) return receipts.view(message);
      checkRetries(services, seen, [message], call);
      return receipts.view(retry(services, message, seen, { now, requestId: call.id }));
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
        exit || searches ? async () => [] : watchFailures(services, selectQueues(registry, pools, call, selector));

      async function isDone(tab: Tab): Promise<boolean> {
        const wasBusy =
          queues.workerOf(tab).busy ||
          ledger.working(tab.id).length > 0 ||
          services.tasks.open(tab.id).some(isUnderWay);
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
      return { tabs: tabs.map((tab) => tab.view()), failed: await receipts.views(await failures(), true) };
    },
  };
}
