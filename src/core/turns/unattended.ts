// Unblocks an unattended agent by declining its offers or restarting it.
import { readDialog } from '../../agents/dialog.js';
import { driverOf } from '../../agents/drivers.js';
import { ownProcesses } from '../../agents/process.js';
import { report } from '../../base/system/diagnostics.js';
import { modifiedAt } from '../../base/system/files.js';
import { processTree } from '../../base/system/processes.js';
import type { Message } from '../messages/message.js';
import { persists } from '../messages/retry-policy.js';
import { lifted } from '../tabs/limit.js';
import type { Snapshot } from '../tabs/snapshot.js';
import type { InputTracker } from './delivery/input-tracker.js';

const CHOOSE_AGAIN_MS = 5000;
/** The multiple of `no_answer` after which a reply counts as hung, not just slow. */
const HUNG_AFTER = 3;

const signedInAt = ({ agent }: Snapshot): number => {
  const file = agent && driverOf(agent.profile)?.loginFile?.(agent.place);
  return file ? modifiedAt(file) : 0;
};

export class Unattended {
  private choseAt = Number.NEGATIVE_INFINITY;
  /** The time of a launch that could not be resumed, and is not tried again. */
  private unresumable: number | undefined;

  constructor(private readonly input: InputTracker) {}

  /** Returns whether it did anything to the pane. */
  async review(snapshot: Snapshot): Promise<boolean> {
    const { tab, services } = this.input;
    const { limit } = tab.record;
    if (limit && tab.signedOut && signedInAt(snapshot) > limit.since)
      tab.note({ limit: lifted(limit, services.clock.wall()) });
    return (await this.declineOffer(snapshot)) || (this.isHung(snapshot) && this.resume(snapshot));
  }

  /**
   * Call when the gate would pass `message`. Agents read their login only at start, so this restarts the agent after the first refusal or a possible
   * sign-in. Returns whether it did.
   */
  async renewLogin(message: Message, snapshot: Snapshot): Promise<boolean> {
    const { limit, launchedAt } = this.input.tab.record;
    if (!limit?.signedOut || limit.since < launchedAt || message.kind !== 'poke') return false;
    const mayHelp = limit.times === 1 || limit.lifted || signedInAt(snapshot) > launchedAt;
    return !!mayHelp && snapshot.agent?.reading.activity === 'idle' && this.resume(snapshot);
  }

  private isHung({ agent }: Snapshot): boolean {
    const { tab, services } = this.input;
    const { noAnswer } = tab;
    if (!noAnswer || !agent || services.clock.wall() - noAnswer.since < (HUNG_AFTER - 1) * agent.profile.noAnswerMs)
      return false;
    return services.ledger.working(tab.id).every((message) => persists(message, 'restart'));
  }

  /** Restarts the agent in its conversation, unless that would lose a draft or a command that it has left running. */
  private async resume({ agent, pane }: Snapshot): Promise<boolean> {
    const { tab, services } = this.input;
    const { adopted, harness, launchedAt } = tab.record;
    if (adopted || !harness || !agent?.reading.composer?.empty || pane.inMode || this.unresumable === launchedAt)
      return false;
    const tree = await processTree(pane.pid);
    if (ownProcesses(tree, driverOf(agent.profile)?.helpers).length < tree.length) return false;
    return services.resume(tab).then(
      () => true,
      (error) => {
        report(`starting ${tab.id} again`, error);
        this.unresumable = launchedAt;
        return false;
      },
    );
  }

  private async declineOffer({ agent, observation }: Snapshot): Promise<boolean> {
    const { tab, services } = this.input;
    const { ledger, clock, supervisor } = services;
    const offers = agent?.reading.activity === 'dialog' ? driverOf(agent.profile)?.offers : undefined;
    // During a turn, a dialog with such words would be a question from the model.
    if (!agent || !offers || ledger.working(tab.id).length > 0 || clock.now() - this.choseAt < CHOOSE_AGAIN_MS)
      return false;
    const isWanted =
      ledger.queued(tab.id).some(({ persist, setback }) => persist || setback) || supervisor.hasOffer(tab);
    const shown = isWanted ? readDialog(observation.screen, agent.profile) : undefined;
    const offer = offers.find(
      ({ says, declines }) => shown?.options.some((label) => declines.test(label)) && says.test(shown.text),
    );
    if (!shown || !offer) return false;
    this.choseAt = clock.now();
    await services.choose(tab, shown.text, offer.declines);
    return true;
  }
}
