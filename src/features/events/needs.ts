import { startTimer, Topic } from '../../base/system/async.js';
import { isOpen } from '../../core/messages/message.js';
import type { Tab } from '../../core/tabs/tab.js';
import type { Need } from '../../protocol/events.js';
import { mayNeedPerson } from '../../protocol/holds.js';
import type { WorkServices } from '../../work/queue/services.js';

/** Long enough for someone to finish the line they are typing. */
const LONG_HOLD_MS = 30_000;

export class Needs {
  /** Emitted when a need changes with no change in the tab: a hold has lasted long, or the tab's pool has a loop. */
  readonly overdue = new Topic<Tab>();
  private readonly holds = new WeakMap<Tab, { timer: NodeJS.Timeout; long: boolean }>();

  constructor(
    private readonly services: WorkServices,
    private readonly hasSurvey: (tab: Tab) => boolean,
  ) {
    const { registry, receipts, members } = services;
    registry.changed.on((tab) => this.time(tab));
    receipts.changed.on(({ message, before }) => {
      const tab = registry.get(before?.tabId ?? '');
      if (tab?.signedOut) this.overdue.emit(tab);
      const isHeld = (one = message) => !!one.looping && isOpen(one);
      if (!message.pool || isHeld() === (!!before && isHeld(before))) return;
      for (const tab of members.tabsOf(message)) this.overdue.emit(tab);
    });
  }

  hasLoop({ id, record }: Tab): boolean {
    const { ledger, pools } = this.services;
    return ledger.open(id).some(({ looping }) => looping) || !!pools.of(record)?.backlog.looping.size;
  }

  of(tab: Tab): Need | null {
    return tab.live && this.hasSurvey(tab) ? 'survey' : this.apartFromSurveys(tab);
  }

  apartFromSurveys(tab: Tab): Exclude<Need, 'survey'> | null {
    if (!tab.live) return null;
    const { limit, restart } = tab.record;
    if (restart?.gaveUp) return 'exited';
    if (tab.limited && !limit?.resumesAt) return 'rate-limit';
    if (tab.status.state === 'blocked') return 'dialog';
    if (this.hasLoop(tab)) return 'loop';
    if (tab.noAnswer || this.mustSignIn(tab)) return 'hold';
    return this.holds.get(tab)?.long ? 'hold' : null;
  }

  /** After the first refusal, a message that waits may yet find that the login has been renewed. */
  private mustSignIn(tab: Tab): boolean {
    const { ledger, members, dispatcher } = this.services;
    const isTried = () => ledger.countOpen(tab.id) > 0 || members.hasOffer(tab) || dispatcher.holderOf(tab);
    return tab.signedOut && (tab.record.limit?.times !== 1 || !isTried());
  }

  private time(tab: Tab): void {
    const { hold } = tab.status;
    const running = this.holds.get(tab);
    if (!tab.live || !mayNeedPerson(hold) || hold === 'dialog' || hold === 'loop') {
      clearTimeout(running?.timer);
      this.holds.delete(tab);
    } else if (!running) {
      // A fault has lasted since it was first met, though each try lifts the hold for a moment.
      const lastedMs = tab.fault ? Date.now() - tab.fault.since : 0;
      const timer = startTimer(Math.max(0, LONG_HOLD_MS - lastedMs), () => {
        this.holds.set(tab, { timer, long: true });
        this.overdue.emit(tab);
      });
      this.holds.set(tab, { timer, long: false });
    }
  }
}
