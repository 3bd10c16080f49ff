import { readDialog } from '../../agents/dialog.js';
import { driverOf } from '../../agents/drivers.js';
import { limitFactsIn } from '../../agents/refusals.js';
import { textOf } from '../../agents/screen.js';
import { oneLine } from '../../protocol/text.js';
import { isForAgent, type Message } from '../messages/message.js';
import { persists } from '../messages/retry-policy.js';
import { waitsForLimit } from '../messages/scheduler.js';
import { lifted, limitMet } from '../tabs/limit.js';
import type { Snapshot } from '../tabs/snapshot.js';
import type { InputTracker } from './delivery/input-tracker.js';
import { TRANSCRIPT_LAG_MS } from './settling/verdict.js';

/** Between two tries to close a limit's dialog. */
const CHOOSE_AGAIN_MS = 5000;

const READ_AGAIN_MS = 50;
const LAST_ROWS = 8;

const mentionsLimit = ({ agent, observation }: Snapshot) =>
  /limit|credit|balance|quota|\blogin\b|\b(40[13]|429)\b/i.test(
    textOf((agent?.reading.composer?.above ?? observation.screen.rows).filter(({ text }) => text).slice(-LAST_ROWS)),
  );

/** Detects usage limits that no message reports: in a dialog, or in a turn that a person began. */
export class LimitWatch {
  private sawOthersTurn = false;
  private dialog: { choseAt: number } | undefined;

  constructor(private readonly input: InputTracker) {}

  /** Returns false if it took so long that the snapshot is out of date. */
  async review(snapshot: Snapshot): Promise<boolean> {
    const { tab, services } = this.input;
    const { activity } = snapshot.agent?.reading ?? {};
    const working = services.ledger.working(tab.id);
    if (activity === 'busy' && !this.input.unsettled) this.sawOthersTurn = true;
    if (tab.record.limit) this.markWaiting();
    if (await this.followDialog(snapshot, working)) return false;
    if (activity === 'busy' || !this.sawOthersTurn) return true;
    await services.catchUp(tab);
    // The screen tells of a limit a little before the transcript does.
    const isAwaited =
      !tab.record.limit && mentionsLimit(snapshot) && services.clock.wall() - tab.stateSince < TRANSCRIPT_LAG_MS;
    if (isAwaited) await services.clock.pause(READ_AGAIN_MS);
    this.sawOthersTurn = isAwaited;
    return false;
  }

  /** A command that was sent at a limit may have changed the model or the account. */
  liftForCommand(): void {
    const { tab, services } = this.input;
    if (tab.record.limit) tab.note({ limit: lifted(tab.record.limit, services.clock.wall()) });
  }

  private markWaiting(): void {
    const { tab, services } = this.input;
    const { ledger, clock } = services;
    for (const message of ledger.queued(tab.id)) {
      const isDue = (message.notBefore ?? 0) <= clock.wall();
      // The first try after a refused login is made at once, and must not fail the messages behind it.
      const triesLogin = tab.signedOut && isForAgent(message) && !message.asked;
      if (
        isDue &&
        !message.outlastsLimit &&
        !message.withdraws &&
        (triesLogin || waitsForLimit(message, tab, clock.wall()))
      )
        ledger.record(message, { type: 'limited' });
    }
  }

  /** Returns whether it chose an option. */
  private async followDialog({ agent, observation }: Snapshot, working: Message[]): Promise<boolean> {
    const { tab, services } = this.input;
    const { ledger, clock } = services;
    const rules = agent?.reading.activity === 'dialog' ? driverOf(agent.profile)?.limitDialog : undefined;
    const shown = agent && rules && readDialog(observation.screen, agent.profile);
    if (!rules || !shown?.options.some((label) => rules.stops.test(label)) || !rules.says(shown)) {
      this.dialog = undefined;
      for (const message of working.filter(({ attempt }) => attempt?.stalled === 'dialog'))
        ledger.record(message, { type: 'unstalled' });
      return false;
    }

    const unstalled = working.filter(({ attempt }) => attempt?.stalled !== 'dialog' && attempt?.stalled !== 'timer');
    if (rules.inTurn && !this.dialog && (working.length === 0 || unstalled.length > 0)) {
      tab.note({
        limit: limitMet(tab.record.limit, limitFactsIn(oneLine(shown.text)), clock.wall(), agent?.profile.name),
      });
      for (const message of unstalled)
        ledger.record(message, { type: 'stalled', until: 'dialog', detail: oneLine(shown.text) });
    }
    this.dialog ??= { choseAt: Number.NEGATIVE_INFINITY };
    const waiting = ledger.queued(tab.id).some(({ persist, setback }) => persist || setback);
    const wanted = waiting || working.some((message) => persists(message));
    if (!wanted || clock.now() - this.dialog.choseAt < CHOOSE_AGAIN_MS) return false;
    this.dialog.choseAt = clock.now();
    await services.choose(tab, shown.text, rules.stops);
    return true;
  }
}
