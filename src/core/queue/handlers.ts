import { CsError } from '../../protocol/errors.js';
import type { Call, Handlers } from '../../protocol/handlers.js';
import type { queueMethods } from '../../protocol/methods/queue.js';
import type { TabRegistry } from '../tabs/registry.js';
import { lookAt, noMatch, selectAndLook, selectTabs } from '../tabs/select.js';
import type { Tab } from '../tabs/tab.js';
import { workspaceOf } from '../tabs/workspace.js';
import { type Enqueuer, hasExited } from './enqueuer.js';
import { explain } from './explain.js';
import type { Message } from './message.js';
import { compilePattern, OutputSearch } from './output-match.js';
import type { Queues } from './queues.js';
import type { Waits } from './waits.js';

interface Services {
  registry: TabRegistry;
  queues: Queues;
  enqueuer: Enqueuer;
  waits: Waits;
}

const RETRIABLE: Message['state'][] = ['failed', 'unconfirmed', 'cancelled', 'expired', 'dropped'];

export function queueHandlers({ registry, queues, enqueuer, waits }: Services): Handlers<typeof queueMethods> {
  const { ledger } = queues;
  const views = (messages: Message[]) => ({ messages: messages.map((message) => queues.view(message)) });

  function find(id: string, call: Pick<Call, 'canSee'>): Message {
    const message = ledger.get(id);
    if (message && call.canSee(message.tabId)) return message;
    throw new CsError(
      'failed',
      `no message "${id}"; receipts are kept for seven days, and \`cs queue list --done\` shows them`,
    );
  }

  /** A wait on a tab that went with its server would last until someone restores it. */
  function stillThere(tab: Tab): Tab {
    if (tab.record.gone?.lost)
      throw noMatch(`"${tab.name}" was lost with its tmux server; \`cs restore\` reopens it, queue and all`);
    return tab;
  }

  return {
    'queue.send': (request, call) => enqueuer.send(request, call),

    'queue.stream': (request, call) => enqueuer.stream(request, call),

    'queue.list'({ selector: { name, group }, done }, call) {
      const workspace = call.caller.everywhere ? undefined : workspaceOf(call.caller);
      const selected = (message: Message) => {
        const { record } = registry.get(message.tabId) ?? { record: { ...message, name: message.tab } };
        const named = (!name || record.name === name) && (workspace ?? record.workspace) === record.workspace;
        return call.canSee(message.tabId) && (named || message.tabId === name) && (!group || record.group === group);
      };
      const past = done ? ledger.all().filter((message) => message.state !== 'queued' && selected(message)) : [];
      const waiting = registry.all().flatMap((tab) => ledger.waiting(tab.id).filter(selected));
      // The receipts of a closed tab can be listed, so only a selector that finds nothing must name a live one.
      if ((name || group) && past.length + waiting.length === 0) selectTabs(registry, call, { name, group });
      return views([...past, ...waiting]);
    },

    'queue.show': ({ id }, call) => queues.view(find(id, call)),

    async 'queue.wait'({ ids, until, maxHoldMs }, call) {
      const messages = ids.map((id) => find(id, call));
      const unfinished = ({ state, turn }: Message) => state === 'queued' || (until === 'reply' && turn);
      await waits.until({
        call,
        maxHoldMs,
        pending: () =>
          messages
            .filter(unfinished)
            .flatMap(({ tabId }) => registry.get(tabId) ?? [])
            .map(stillThere),
        wakeOn: (wake) => ledger.changed.on((message) => messages.includes(message) && wake()),
      });
      return views(messages);
    },

    'queue.cancel'({ id, withdraw }, call) {
      const message = find(id, call);
      if (withdraw && (message.state !== 'queued' || message.attempt || message.shared)) return queues.view(message);
      if (message.attempt)
        throw new CsError(
          'failed',
          `${id} is being typed and cannot be called back; \`cs terminal keys\` can interrupt the agent`,
        );
      if (message.state === 'queued' || message.state === 'unconfirmed')
        ledger.commit(message, { state: 'cancelled', ...(withdraw && { reason: 'withdrawn' }) });
      if (message.state !== 'cancelled')
        throw new CsError('failed', `${id} is ${message.state}, so there is nothing to cancel`);
      const tab = registry.get(message.tabId);
      if (tab && ledger.lastTyped(tab.id) === message) queues.courierOf(tab).clearLeftover();
      else if (tab) queues.courierOf(tab).kick();
      return queues.view(message);
    },

    async 'queue.retry'({ id, now }, call) {
      const message = find(id, call);
      const [seen] = await lookAt(registry.live().filter((tab) => tab.id === message.tabId));
      if (message.requestId === call.id) return queues.view(message);
      if (!seen) throw noMatch(`the tab of ${id} is closed; \`cs queue show ${id}\` has the text to send elsewhere`);
      if (seen.snapshot.pane.dead) throw hasExited(seen.tab);
      const courier = queues.courierOf(seen.tab);
      if (message.state === 'queued') ledger.commit(message, { now: now || message.now });
      else if (RETRIABLE.includes(message.state)) {
        const first =
          courier.desk.lastMessage === message &&
          courier.desk.holdFor({ kind: 'poke', waitedMs: 0 }, seen.snapshot) === 'stuck';
        ledger.requeue(message, { now, first, requestId: call.id });
      } else throw new CsError('failed', `${id} was ${message.state}; to say it again, send a new message`);
      seen.tab.setStatus({ hold: courier.holdAt(seen.snapshot) ?? null });
      courier.kick();
      return queues.view(message);
    },

    async 'queue.explain'({ name }, call) {
      const [seen] = await selectAndLook(registry, call, { name });
      return explain(seen, queues.courierOf(seen.tab));
    },

    async 'tabs.wait'({ selector, exit, match, maxHoldMs }, call) {
      const tabs = selectTabs(registry, call, selector);
      waits.refuseCircle(call, tabs);
      const matches = match === undefined ? undefined : compilePattern(match);
      const searches =
        matches && new Map(tabs.map((tab) => [tab, new OutputSearch(tab, queues.courierOf(tab).desk, matches)]));
      let left: Tab[] = tabs;

      async function isDone(tab: Tab): Promise<boolean> {
        const wasBusy = queues.courierOf(tab).busy || queues.ledger.inTurn(tab.id).length > 0;
        const snapshot = await stillThere(tab).observer.look();
        if (searches && snapshot && searches.get(tab)?.found(snapshot)) return true;
        const ended = tab.closed.aborted || snapshot?.pane.dead === true;
        if (searches && ended)
          throw new CsError('failed', `"${tab.name}" ended without printing a match; see \`cs terminal scrollback\``);
        return (
          ended ||
          (!exit && !searches && !!snapshot && !wasBusy && tab.status.state === 'idle' && !queues.courierOf(tab).busy)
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
          const stops = tabs.map((tab) => queues.courierOf(tab).rested.on(wake));
          return () => stops.map((stop) => stop());
        },
      });
      return { tabs: tabs.map((tab) => tab.view()) };
    },
  };
}
