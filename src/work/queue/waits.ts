import { pause } from '../../base/system/async.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import { callerTab, noMatch } from '../../core/tabs/select.js';
import { Tab } from '../../core/tabs/tab.js';
import { CsError } from '../../protocol/errors.js';
import type { Call } from '../../protocol/handlers.js';
import { HOLDS, type Hold, mayNeedPerson } from '../../protocol/holds.js';
import type { Members } from '../pools/members.js';
import type { Place } from '../pools/pools.js';

/** A task whose tab is closed, and whose work is being committed. */
export const FINISHING = 'finishing';

/** A tab, or the place of a pool. */
export type Awaited = Tab | Place | typeof FINISHING;

export interface Wait {
  call: Pick<Call, 'caller' | 'signal'>;
  /** What is still awaited. The wait ends when this is empty. */
  pending(): Awaited[] | Promise<Awaited[]>;
  /** What else, besides a change in one of those tabs, makes it worth asking again. */
  wakeOn?(wake: () => void): () => void;
  pollMs?: number;
  maxHoldMs?: number;
}

function personalHold({ status, record, noAnswer }: Tab): Hold | undefined {
  if (status.state === 'blocked') return 'dialog';
  if (status.hold === 'rate-limit' && !record.limit?.resumesAt) return status.hold;
  if (noAnswer) return 'faulty';
  // An agent that never becomes ready is soon held as `unrecognized`.
  return mayNeedPerson(status.hold) && status.hold !== 'starting' ? status.hold : undefined;
}

/** Throws for a tab lost with its server, as the wait would last until a restore, unless all `awaited` persist. */
export function stillThere(tab: Tab, awaited: { persist?: boolean }[] = []): Tab {
  if (tab.record.gone?.lost && !(awaited.length > 0 && awaited.every(({ persist }) => persist)))
    throw noMatch(`"${tab.name}" was lost with its tmux server; \`cs restore\` reopens it, queue and all`);
  return tab;
}

/** Every blocking call waits here, so that tabs waiting for each other can be detected. */
export class Waits {
  private readonly edges = new Set<{ from: Tab; to: Awaited[] }>();

  constructor(
    private readonly registry: TabRegistry,
    private readonly members: Members,
  ) {}

  refuseCircle(call: Pick<Call, 'caller'>, targets: Awaited[]): void {
    const self = callerTab(this.registry, call);
    if (!self) return;
    const behind = new Set([self]);
    const isBehind = (target: Awaited) => {
      const tabs = this.tabsOf(target);
      return tabs.length > 0 && tabs.every((tab) => behind.has(tab));
    };
    for (let known = 0; known < behind.size; ) {
      known = behind.size;
      for (const { from, to } of this.edges) if (to.some(isBehind)) behind.add(from);
    }
    const [tab] = targets.filter(isBehind).flatMap((target) => this.tabsOf(target));
    if (!tab) return;
    const cause =
      tab === self
        ? `"${self.name}" would wait on itself`
        : `"${tab.name}" is waiting on "${self.name}", so neither would go on`;
    throw new CsError('failed', cause, {
      command: 'use `cs poke` without --wait, and end the turn',
      tool: 'use ask_agent with wait false, and end the turn',
    });
  }

  async until({ call, pending, wakeOn, pollMs = Number.POSITIVE_INFINITY, maxHoldMs }: Wait): Promise<void> {
    const from = callerTab(this.registry, call);
    const edge = from && { from, to: [] as Awaited[] };
    const heldSince = new Map<Awaited, number>();
    let woken = new AbortController();
    let targets: Awaited[] = [];
    const wake = () => woken.abort();
    const concerns = (tab: Tab) => targets.some((target) => target === tab || !(target instanceof Tab));
    const stops = [
      this.registry.changed.on((tab) => concerns(tab) && wake()),
      this.registry.removed.on(({ tab }) => concerns(tab) && wake()),
      wakeOn?.(wake),
    ];
    call.signal.addEventListener('abort', wake);
    try {
      for (;;) {
        woken = new AbortController();
        targets = [...new Set(await pending())];
        if (targets.length === 0) return;
        call.signal.throwIfAborted();
        if (edge && !this.edges.has(edge)) this.refuseCircle(call, targets);
        if (edge) this.edges.add(Object.assign(edge, { to: targets }));
        const patience = targets.map((target) => this.holdTimeLeft(target, heldSince, maxHoldMs));
        await pause(Math.min(pollMs, ...patience), woken.signal);
      }
    } finally {
      if (edge) this.edges.delete(edge);
      for (const stop of stops) stop?.();
      call.signal.removeEventListener('abort', wake);
    }
  }

  /** The tabs of which any one can end the wait. */
  private tabsOf(target: Awaited): Tab[] {
    return target instanceof Tab ? [target] : target === FINISHING ? [] : this.members.agentsOf(target);
  }

  /** Why the target is waiting on a person, if it is. */
  private holdOf(target: Awaited): string | undefined {
    const stall = target instanceof Tab || target === FINISHING ? undefined : this.members.stallOf(target);
    if (stall) return `its pool ${stall.text}; ${stall.remedy}`;
    const holds = this.tabsOf(target).map((tab) => {
      const hold = personalHold(tab);
      return (
        hold &&
        `"${tab.name}" is held (${hold}): ${(hold === 'faulty' && (tab.noAnswer ?? tab.fault)?.cause) || HOLDS[hold].cause}; ${HOLDS[hold].release}`
      );
    });
    return holds.every(Boolean) ? holds[0] : undefined;
  }

  /** The time left of `maxHoldMs` while the target needs a person. Throws when it runs out. */
  private holdTimeLeft(target: Awaited, heldSince: Map<Awaited, number>, maxHoldMs: number | undefined): number {
    const hold = maxHoldMs === undefined ? undefined : this.holdOf(target);
    if (!hold) {
      heldSince.delete(target);
      return Number.POSITIVE_INFINITY;
    }
    const since = heldSince.get(target) ?? Date.now();
    heldSince.set(target, since);
    const left = since + (maxHoldMs ?? 0) - Date.now();
    if (left > 0) return left;
    throw new CsError('held', hold);
  }
}
