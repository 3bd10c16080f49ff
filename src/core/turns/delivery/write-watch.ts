import { activityOfState, activityOfTitle } from '../../../agents/classify.js';
import { holdsOnly } from '../../../agents/composer.js';
import { driverOf } from '../../../agents/drivers.js';
import { squeeze } from '../../../protocol/text.js';
import type { Announcement } from '../../../terminal/log/signals.js';
import type { OwnText } from '../../messages/message.js';
import { QUIET_MS, type Snapshot } from '../../tabs/snapshot.js';
import type { Target } from './target.js';

/** A write whose effect is being watched for. */
export interface Write {
  /** On the wall clock, as an agent's reports are. The other times here are ticks. */
  at: number;
  watchBegan: number;
  logOffset: number;
  /** `turn`: a prompt. `enter`: anything else that runs something. `text`: nothing was entered. */
  expects: 'turn' | 'enter' | 'text';
  /** When the agent took a prompt, or was last seen unable to start its turn. */
  watchedFrom: number;
  sawBusy?: boolean;
  /** The prompt went into a running turn, so the first turn that ends may not be its own. */
  intoTurn?: boolean;
  /** The write was not `cs`'s: a person's draft has left the screen. */
  ofDraft?: boolean;
}

/** With no sign of a turn at all, how long an idle agent is given to show one. */
const GRACE_MS = { turn: 3000, enter: 700, text: 1000 };

/** A turn can start and end between two looks, so the agent's announcements since the write count too. */
export function turnHasStarted(
  write: Write,
  snapshot: Snapshot,
  { profile, reading }: Target,
  announcements: Announcement[],
): boolean {
  if (write.sawBusy || reading.activity === 'busy' || reading.activity === 'dialog') return true;
  if (reading.reports.some(({ at }) => at !== undefined && at > write.at)) return true;
  return announcements.some(({ kind, value, offset }) => {
    const activity = kind === 'title' ? activityOfTitle(value, profile) : activityOfState(value);
    return offset >= write.logOffset && offset < snapshot.logEnd && activity === 'busy';
  });
}

/** Updates `write` from a snapshot. The grace period runs only while the agent could have shown a turn. */
export function followInAgent(write: Write, snapshot: Snapshot, target: Target, announcements: Announcement[]): void {
  if (write.expects === 'text') return;
  write.sawBusy = turnHasStarted(write, snapshot, target, announcements);
  const { activity } = target.reading;
  const inEarlierTurn = write.intoTurn && write.expects === 'turn' && activity !== 'idle';
  const blank = activity === 'unknown' && snapshot.observation.screen.rows.every(({ text }) => !text);
  if (inEarlierTurn || (blank && snapshot.tick - write.watchBegan < target.profile.blankMs))
    write.watchedFrom = snapshot.tick;
}

/** Between a prompt and its turn an agent may replace its composer, and lose what is typed meanwhile. */
export function takingUntil({ expects, sawBusy, intoTurn, watchedFrom }: Write): number | undefined {
  return expects === 'text' || sawBusy || intoTurn ? undefined : watchedFrom + GRACE_MS[expects];
}

function settledInAgent(write: Write, snapshot: Snapshot, target: Target, own: OwnText): boolean {
  const { profile, reading } = target;
  const overdue = snapshot.tick - write.watchedFrom >= (profile.screen ? GRACE_MS[write.expects] : profile.quietMs);
  if (write.expects === 'text') {
    return (
      overdue ||
      (own.exact && !!profile.screen && !!reading.composer && holdsOnly(reading.composer, own.text, profile.screen))
    );
  }
  // A command such as /model has done its work once its own screen is up.
  if (write.expects === 'enter' && reading.activity !== 'busy' && overdue) return true;
  if (reading.activity !== 'idle') return false;
  // Only a transcript can tell whose turn that was. Without one, the agent must stay idle.
  if (write.intoTurn && !(snapshot.agent && driverOf(profile))) return overdue;
  return overdue || (write.sawBusy === true && profile.screen !== undefined);
}

function settledInProgram(write: Write, { tick, shell, mark, observation }: Snapshot, own: OwnText): boolean {
  const overdue = tick - write.watchedFrom >= QUIET_MS;
  if (write.expects === 'text') {
    const echoed = own.exact && squeeze(shell?.line?.beforeCaret ?? '').endsWith(squeeze(own.text).slice(-40));
    return !shell?.line || echoed || tick - write.watchedFrom >= GRACE_MS.text;
  }
  if (mark?.phase === 'prompt' && shell) {
    // Until a new prompt is drawn, the shell may not even have read the line.
    return (
      mark.offset > write.logOffset || (tick - write.watchedFrom >= GRACE_MS.enter && observation.quietMs >= QUIET_MS)
    );
  }
  return overdue;
}

/** Whether the tab has finished reacting to a write, so that its screen can be believed again. */
export function hasSettled(write: Write, snapshot: Snapshot, target: Target | undefined, own: OwnText): boolean {
  return target ? settledInAgent(write, snapshot, target, own) : settledInProgram(write, snapshot, own);
}
