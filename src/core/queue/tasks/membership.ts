// One tab's part in its group's pool: taking a message when it is free, and handing back one that it cannot begin.
import type { Hold } from '../../../protocol/holds.js';
import type { Tab } from '../../tabs/tab.js';
import type { Message } from '../message.js';
import { headOf, heldInLine } from '../scheduler.js';
import type { QueueServices } from '../services.js';

/** How long a message stays with a tab that holds it. An agent may show anything while it begins a new conversation. */
const PATIENCE_MS = { busy: 30_000, other: 3000 };

export class Membership {
  private held: { id: string; hold: Hold; since: number } | undefined;

  constructor(
    private readonly tab: Tab,
    private readonly services: Pick<QueueServices, 'ledger' | 'pools' | 'branching' | 'clock'>,
  ) {}

  get hasOffer(): boolean {
    return !!this.tab.status.agent && !this.tab.observer.last?.unprofiled && this.offer(true) !== undefined;
  }

  /** Returns what keeps it from taking one, if anything does. `gate` says that of the pane. */
  async take(gate: (message: Message) => Hold | undefined): Promise<Hold | undefined> {
    const { tab } = this;
    const { ledger, branching, clock } = this.services;
    const first = this.offer(true);
    const hold = first && (heldInLine(first, tab, clock.wall()) ?? gate({ ...first, now: false }));
    if (hold || !first) return hold;
    const canBranch = !!first.branch && (await branching.isClean(tab));
    const message = this.offer(canBranch);
    if (!message) return first.branch && !canBranch ? 'worktree' : undefined;
    if (tab.live && !headOf(ledger.queued(tab.id), clock.wall()))
      ledger.commit(message, { type: 'lent', tabId: tab.id, tab: tab.name });
    return undefined;
  }

  /** `hold` is what the tab's queue has met at its last look. */
  handBackIfHeld(hold: Hold | undefined): void {
    const { ledger, clock } = this.services;
    const lent = ledger.queued(this.tab.id).find(({ lent, phase }) => lent && phase.is === 'waiting');
    const since = this.held?.id === lent?.id && this.held?.hold === hold ? this.held?.since : undefined;
    this.held = lent && hold && { id: lent.id, hold, since: since ?? clock.now() };
    if (lent && since !== undefined && clock.now() - since >= PATIENCE_MS[hold === 'busy' ? 'busy' : 'other'])
      ledger.record(lent, { type: 'returned' });
  }

  private offer(canBranch: boolean): Message | undefined {
    const { record } = this.tab;
    return this.services.pools.offerTo(record, { id: record.id, canBranch: canBranch && !!record.worktree });
  }
}
