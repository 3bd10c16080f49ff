// Starting an agent again when it dies, in its conversation and with its queue.
import type { Clock } from '../../base/system/clock.js';
import { inBackground, report } from '../../base/system/diagnostics.js';
import { randomId } from '../../protocol/text.js';
import type { Lifecycle } from '../tabs/lifecycle.js';
import type { TabRecord } from '../tabs/record.js';
import type { TabRegistry } from '../tabs/registry.js';
import type { Tab } from '../tabs/tab.js';
import type { Ledger } from './ledger.js';
import { isForAgent, lastAttempt, type Message } from './message.js';
import { persists } from './retry-policy.js';

const MOST_QUICK_DEATHS = 5;
const MOST_FAILED_STARTS = 3;
/** A life shorter than this, with no message answered in it, is a quick death. */
const QUICK_MS = 60_000;
const FIRST_PAUSE_MS = 500;
const SETTLING_POLL_MS = 100;

function wasCutShort(message: Message | undefined, launchedAt: number): boolean {
  if (!message || !isForAgent(message) || message.command || (lastAttempt(message)?.beganAt ?? 0) < launchedAt)
    return false;
  const { phase, setback } = message;
  if (phase.is === 'typing' || phase.is === 'working') return true;
  return (phase.is === 'waiting' ? setback?.reason : 'reason' in phase && phase.reason) === 'exited';
}

/** Some agents exit when another is creating the database that they share. */
const failedToStart = ({ retriesStart, exit, agent, restart }: TabRecord) =>
  !!retriesStart && exit?.code === 1 && !agent?.ready && (restart?.deaths ?? 0) < MOST_FAILED_STARTS;

/** Exit code 0 means that a person quit, unless it came in mid-turn: some agents exit 0 on a signal. */
export function willRelaunch({ id, record }: Pick<Tab, 'id' | 'record'>, ledger: Ledger): boolean {
  const { exit, terminatedAt, restart, harness, gone, launchedAt } = record;
  if (!exit || terminatedAt || gone || restart?.gaveUp) return false;
  if (failedToStart(record)) return true;
  const needed = harness !== undefined && ledger.open(id).some((message) => persists(message, 'exited'));
  const wanted = needed || (restart !== undefined && !restart.forPersisting);
  return wanted && (exit.code !== 0 || wasCutShort(ledger.lastTyped(id), launchedAt));
}

export class Relauncher {
  private readonly busy = new WeakSet<Tab>();

  constructor(
    private readonly registry: TabRegistry,
    private readonly lifecycle: Lifecycle,
    private readonly ledger: Ledger,
    private readonly clock: Clock,
  ) {}

  start(): void {
    const check = (tab: Tab) => {
      if (this.busy.has(tab) || !willRelaunch(tab, this.ledger)) return;
      this.busy.add(tab);
      const done = this.relaunch(tab).finally(() => this.busy.delete(tab));
      // The agent may have died again before the relaunch returned.
      inBackground(
        `relaunching ${tab.id}`,
        done.then(() => tab.live && check(tab)),
      );
    };
    this.registry.changed.on(check);
    this.registry.added.on(check);
    this.registry.all().forEach(check);
    this.ledger.changed.on(({ message: { phase, tabId } }) => {
      const tab = phase.is === 'answered' ? this.registry.get(tabId) : undefined;
      const { deaths, forPersisting } = tab?.record.restart ?? {};
      if (deaths && !tab?.record.exit) tab?.note({ restart: forPersisting ? undefined : { deaths: 0 } });
    });
  }

  private async relaunch(tab: Tab): Promise<void> {
    const { exit, launchedAt, restart = { deaths: 0, forPersisting: true } } = tab.record;
    const deaths = (exit?.at ?? 0) - launchedAt < QUICK_MS ? restart.deaths + 1 : 1;
    const stillDead = () => tab.live && tab.record.launchedAt === launchedAt && willRelaunch(tab, this.ledger);
    if (deaths < MOST_QUICK_DEATHS) await this.clock.pause(FIRST_PAUSE_MS * 2 ** (deaths - 1), tab.closed);
    // Waits for the conversation to be read, as a message may have been answered just before the agent died.
    while (stillDead() && this.ledger.open(tab.id).some(({ phase }) => ['typing', 'working'].includes(phase.is)))
      await this.clock.pause(SETTLING_POLL_MS, tab.closed);
    if (!stillDead()) return;
    const hasNoConversation = failedToStart(tab.record) && !tab.record.conversation?.id;
    tab.note({ restart: { ...restart, deaths, gaveUp: deaths >= MOST_QUICK_DEATHS || undefined } });
    if (deaths >= MOST_QUICK_DEATHS) return;
    await this.lifecycle
      .restart(tab, randomId(), { resume: !hasNoConversation && 'if possible', keepQueue: true })
      .catch((error) => {
        report(`relaunching ${tab.id}`, error);
        tab.note({ restart: { ...restart, deaths, gaveUp: true } });
      });
  }
}
