import { pause } from '../../base/system/async.js';
import { CsError } from '../../protocol/errors.js';
import type { Call } from '../../protocol/handlers.js';
import { HOLDS, type Hold, mayNeedPerson } from '../../protocol/holds.js';
import type { TabRegistry } from '../tabs/registry.js';
import { callerTab, noMatch } from '../tabs/select.js';
import type { Tab } from '../tabs/tab.js';
import type { Message } from './message.js';

export interface Wait {
  call: Pick<Call, 'caller' | 'signal'>;
  /** The tabs that are still waited for. The wait ends when there are none. */
  pending(): Tab[] | Promise<Tab[]>;
  /** What else, besides a change in one of those tabs, makes it worth asking again. */
  wakeOn?(wake: () => void): () => void;
  pollMs?: number;
  maxHoldMs?: number;
}

function personalHold({ status, record }: Tab): Hold | undefined {
  if (status.state === 'blocked') return 'dialog';
  if (status.hold === 'rate-limit' && !record.limit?.resumesAt) return status.hold;
  return mayNeedPerson(status.hold) ? status.hold : undefined;
}

/** A wait on a tab that went with its server would last until someone restores it. Only persisting is worth that. */
export function stillThere(tab: Tab, awaited: Message[] = []): Tab {
  if (tab.record.gone?.lost && !(awaited.length > 0 && awaited.every(({ persist }) => persist)))
    throw noMatch(`"${tab.name}" was lost with its tmux server; \`cs restore\` reopens it, queue and all`);
  return tab;
}

/** Every blocking call waits here, which is how a circle of them can be seen. */
export class Waits {
  private readonly edges = new Set<{ from: Tab; to: Tab[] }>();

  constructor(private readonly registry: TabRegistry) {}

  refuseCircle(call: Pick<Call, 'caller'>, targets: Tab[]): void {
    const self = callerTab(this.registry, call);
    if (!self) return;
    for (const target of targets) {
      const reached = new Set([target]);
      for (const tab of reached)
        for (const { from, to } of this.edges) if (from === tab) for (const next of to) reached.add(next);
      if (!reached.has(self)) continue;
      const cause =
        target === self
          ? `"${self.name}" would wait on itself`
          : `"${target.name}" is waiting on "${self.name}", so neither would go on`;
      throw new CsError('failed', cause, {
        command: 'use `cs poke` without --wait, and end the turn',
        tool: 'use ask_agent with wait false, and end the turn',
      });
    }
  }

  async until({ call, pending, wakeOn, pollMs = Number.POSITIVE_INFINITY, maxHoldMs }: Wait): Promise<void> {
    const from = callerTab(this.registry, call);
    const edge = from && { from, to: [] as Tab[] };
    const heldSince = new Map<Tab, number>();
    let woken = new AbortController();
    let tabs: Tab[] = [];
    const wake = () => woken.abort();
    const stops = [this.registry.changed.on((tab) => tabs.includes(tab) && wake()), wakeOn?.(wake)];
    call.signal.addEventListener('abort', wake);
    try {
      for (;;) {
        woken = new AbortController();
        tabs = await pending();
        if (tabs.length === 0) return;
        call.signal.throwIfAborted();
        if (edge && !this.edges.has(edge)) this.refuseCircle(call, tabs);
        if (edge) this.edges.add(Object.assign(edge, { to: tabs }));
        await pause(Math.min(pollMs, ...tabs.map((tab) => patienceLeft(tab, heldSince, maxHoldMs))), woken.signal);
      }
    } finally {
      if (edge) this.edges.delete(edge);
      for (const stop of stops) stop?.();
      call.signal.removeEventListener('abort', wake);
    }
  }
}

/** Throws once a tab has waited on a person for `maxHoldMs` at a stretch. */
function patienceLeft(tab: Tab, heldSince: Map<Tab, number>, maxHoldMs = Number.POSITIVE_INFINITY): number {
  const hold = personalHold(tab);
  if (!hold) {
    heldSince.delete(tab);
    return Number.POSITIVE_INFINITY;
  }
  const since = heldSince.get(tab) ?? Date.now();
  heldSince.set(tab, since);
  const left = since + maxHoldMs - Date.now();
  if (left > 0) return left;
  throw new CsError('held', `"${tab.name}" is held (${hold}): ${HOLDS[hold].cause}; ${HOLDS[hold].release}`);
}
