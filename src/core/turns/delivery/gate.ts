import { type Composer, holdsAgain, holdsOnly } from '../../../agents/composer.js';
import { HOLDS, type Hold } from '../../../protocol/holds.js';
import { squeeze } from '../../../protocol/text.js';
import { isForAgent, type Message, type OwnText } from '../../messages/message.js';
import { QUIET_MS, type Snapshot } from '../../tabs/snapshot.js';
import type { Waiter } from './human-activity.js';
import type { Target } from './target.js';

/** The longest that constant output from a program other than an agent holds a message. */
const LONGEST_NOISE_MS = 5000;

/** A turn takes a moment to end after a denied tool, and codex may send a prompt typed then to its model twice. */
export const AFTER_DIALOG_MS = 500;

export interface Candidate extends Pick<Message, 'kind' | 'now'>, Waiter {
  /** How long it has been at the head of the queue. */
  waitedMs: number;
  /** A later chunk of a stream, whose own echo is not a reason to wait. */
  continuing?: boolean;
}

/** What the queue remembers of its own typing in the tab. */
export interface Memory {
  own: OwnText;
  /** A write has not yet shown its effect, or the turn that it started has not been seen to end. */
  unsettled: boolean;
  /** Only the echo of plain raw text is outstanding, and more of it may follow at once. */
  echoPending: boolean;
  /** Until then, an agent that shows no turn may still be taking the last prompt. */
  takingUntil?: number;
  dialogClosedAt?: number;
  /** A person at the pane has the keyboard. */
  humanGoesFirst?: boolean;
  /** When a message was pasted that the agent has never shown. */
  unshownAt?: number;
  /** The last message typed, if it may still be in the composer. */
  leftover?: { id: string; body: string; echo?: string };
}

export type Content = 'empty' | 'own' | 'leftover' | 'draft';

export function contentOf(composer: Composer, { profile }: Target, { own, leftover }: Memory): Content {
  if (composer.empty) return 'empty';
  if (leftover && holdsAgain(composer, leftover.body, leftover.echo)) return 'leftover';
  const ours = !own.exact || (own.text !== '' && profile.screen && holdsOnly(composer, own.text, profile.screen));
  return ours ? 'own' : 'draft';
}

function agentHolds(candidate: Candidate, target: Target, memory: Memory): Hold[] {
  const { activity, composer } = target.reading;
  const holds: Hold[] = [];
  const adding = memory.echoPending && candidate.kind === 'raw';
  if (activity === 'busy' || memory.unsettled || (memory.echoPending && !adding)) holds.push('busy');

  const content = composer ? contentOf(composer, target, memory) : 'empty';
  // A prompt that a person's interrupt put back in the composer is theirs to edit.
  if (content === 'leftover' && memory.leftover?.id !== candidate.id && !memory.humanGoesFirst) holds.push('stuck');
  const ownInTheWay = candidate.kind === 'poke' && (content === 'own' || memory.echoPending);
  if ((content === 'draft' && !adding) || ownInTheWay) holds.push('draft');
  if (target.reading.mayHoldDraft && candidate.kind !== 'raw' && !memory.own.text) holds.push('draft');
  if (memory.humanGoesFirst) holds.push('typing');
  return holds;
}

/** The continuation prompt after an open quote or a heredoc. */
const MORE_INPUT = /^(\w+ ?)*>\s*$/;

function programHolds(candidate: Candidate, { shell, mark, observation }: Snapshot, memory: Memory): Hold[] {
  const { line } = shell ?? {};
  const atMarkedPrompt = line && mark?.phase === 'prompt';
  const noisy = memory.unsettled || (!atMarkedPrompt && observation.quietMs < QUIET_MS);
  const holds: Hold[] = noisy && !candidate.continuing && candidate.waitedMs < LONGEST_NOISE_MS ? ['busy'] : [];
  if (!line || line.empty || memory.echoPending || (candidate.continuing && memory.unsettled)) return holds;

  const { own } = memory;
  const ownTail = squeeze(own.text).slice(-40);
  const ours =
    !own.exact ||
    (ownTail ? squeeze(line.beforeCaret).endsWith(ownTail) : own.continues && MORE_INPUT.test(line.beforeCaret));
  return ours ? holds : [...holds, 'draft'];
}

/** Why a message must wait, or undefined when it may be typed. Pure, so that recorded screens can test it. */
export function holdFor(
  candidate: Candidate,
  snapshot: Snapshot,
  target: Target | undefined,
  memory: Memory,
): Hold | undefined {
  if (target?.reading.activity === 'dialog') return 'dialog';
  if (snapshot.pane.inMode || snapshot.pane.inputOff) return 'copy-mode';
  if (snapshot.unprofiled && candidate.kind !== 'raw') return 'unrecognized';
  if (snapshot.suspended && isForAgent(candidate)) return 'elsewhere';
  if (snapshot.pane.dead || (isForAgent(candidate) && !target)) return snapshot.starting ? 'starting' : 'no-agent';
  // With no composer, even --now has to wait.
  if (target?.reading.activity === 'unknown') {
    if (target.reading.elsewhere) return 'elsewhere';
    if (snapshot.starting) return 'starting';
    return snapshot.tick < (memory.takingUntil ?? 0) ? 'busy' : 'unrecognized';
  }
  // An agent that has drawn nothing since a paste is frozen, and will read the paste later.
  if (target && snapshot.at - snapshot.observation.quietMs <= (memory.unshownAt ?? Number.NEGATIVE_INFINITY))
    return 'elsewhere';

  const holds = target ? agentHolds(candidate, target, memory) : programHolds(candidate, snapshot, memory);
  if (snapshot.starting) holds.unshift('starting');
  const mayBeEnding =
    target?.reading.activity === 'busy' &&
    snapshot.tick - (memory.dialogClosedAt ?? Number.NEGATIVE_INFINITY) < AFTER_DIALOG_MS;
  const taking = mayBeEnding || (target && snapshot.tick < (memory.takingUntil ?? 0));
  return holds.find((hold) => !(candidate.now && HOLDS[hold].passedByNow)) ?? (taking ? 'busy' : undefined);
}
