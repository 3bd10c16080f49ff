import { NEXT_TRY_MS } from '../../../agents/events.js';
import type { Outcome } from '../../../agents/screen-outcome.js';
import { failedBy, isOver, replyOf, type Work } from '../../../agents/work.js';
import type { MessageEvent } from '../../messages/transition.js';
import type { Finding } from '../prompts/finding.js';

/** Agents write their transcripts a moment after their screens. */
export const TRANSCRIPT_LAG_MS = 3000;

/** The transcript's lag on a loaded machine. */
const LONGEST_LAG_MS = 12_000;

/** A prompt that was handed back may yet prove to have started a turn of its own. */
const HANDED_BACK_MS = 1000;

/** The agent has been idle, or gone, since the message's last event in the conversation. */
export interface Rest {
  forMs: number;
  agentGone: boolean;
  /** The agent itself reports that not even a subagent is running. */
  total: boolean;
  backInComposer: boolean;
  /** How long this agent may show nothing between recording a prompt and starting on it. */
  blankMs?: number;
  onScreen(): Outcome | undefined;
}

export interface Evidence {
  intoTurn: boolean;
  /** Absent for an agent whose conversation cannot be read. */
  finding?: Finding;
  agentBusy: boolean;
  rest?: Rest;
}

/** A withdrawn prompt is not in the conversation, but the model may have begun on it, unless the request was refused. */
const seenByModel = ({ withdrawn, begun, failure }: Work) =>
  !withdrawn || (begun || failure === 'interrupted' ? null : false);

export function outcomeOf(work: Work, { mixed }: Finding): MessageEvent {
  const { failure, detail, usage, shared, begun, usedTools } = work;
  // A partial reply does not count as progress, or the message would be retried for ever.
  const progressed = failure === 'incomplete' ? usedTools : begun;
  if (failure) return { type: 'failed', reason: failure, detail, seenByModel: seenByModel(work), usage, progressed };
  return {
    type: 'answered',
    reply: replyOf(work),
    source: 'transcript',
    shared: shared || mixed,
    isLoose: work.isLoose,
    usage,
  };
}

function ofRecorded(work: Work, finding: Finding, { intoTurn, agentBusy, rest }: Evidence): MessageEvent | undefined {
  // An agent that was free before this prompt, and has had no other, can be busy only with this one.
  const isStillWorking = agentBusy && finding.isLatest && !intoTurn && (work.failure ?? 'incomplete') === 'incomplete';
  if (isOver(work)) return isStillWorking ? undefined : outcomeOf(work, finding);
  if (!rest) return undefined;
  const delegated = work.subagents.size > 0;
  if (work.turn === 'replied' && !delegated) {
    if (work.failure && rest.forMs < NEXT_TRY_MS) return undefined;
    // Qwen says only on its screen that a reply stopped early.
    const shown = rest.onScreen();
    return outcomeOf(
      shown && 'failure' in shown && shown.failure === 'incomplete' ? { ...work, ...shown } : work,
      finding,
    );
  }
  const { usage, trouble } = work;
  if (trouble && rest.forMs >= NEXT_TRY_MS && !rest.agentGone)
    return outcomeOf({ ...work, ...failedBy(trouble) }, finding);
  // Claude, interrupted before it has said anything, puts the prompt back and goes on from before it.
  if (rest.backInComposer && !work.begun) return { type: 'failed', reason: 'interrupted', seenByModel: null };
  if (rest.forMs < TRANSCRIPT_LAG_MS || (delegated && !rest.total && !rest.agentGone)) return undefined;
  if (rest.agentGone) return { type: 'failed', reason: 'exited', usage, progressed: work.begun };
  if (!work.begun && rest.forMs < (rest.blankMs ?? 0)) return undefined;
  // A conversation that has the prompt and no reply outweighs any reply on the screen.
  const shown = rest.onScreen();
  const { failure, detail } = shown && 'failure' in shown ? shown : ({} as Partial<Work>);
  // Where nothing tells of an interrupt, the reply may be yet to come, and a retry would do the work twice.
  if (!failure && rest.forMs < LONGEST_LAG_MS) return undefined;
  return {
    type: 'failed',
    reason: failure ?? 'interrupted',
    detail,
    seenByModel: (work.begun && !work.withdrawn) || null,
    usage,
    progressed: work.begun,
  };
}

function ofUnrecorded({ intoTurn, finding }: Evidence, rest: Rest): MessageEvent | undefined {
  const patient = finding && rest.forMs < TRANSCRIPT_LAG_MS;
  // The prompt waited in the agent's own queue, and went back to the composer when the turn was cut short.
  if (rest.backInComposer && intoTurn && finding?.turnCutShort)
    return rest.forMs < HANDED_BACK_MS ? undefined : { type: 'failed', reason: 'interrupted', seenByModel: false };
  if (rest.backInComposer && !(intoTurn && patient)) return { type: 'failed', reason: 'interrupted' };
  if (patient) return undefined;
  if (rest.agentGone) return { type: 'failed', reason: 'exited' };
  if (intoTurn && finding?.turnCutShort) return { type: 'failed', reason: 'interrupted' };
  // After `--now`, the screen shows the reply to the earlier turn.
  const shown = intoTurn && finding ? undefined : rest.onScreen();
  if (!shown || ('reply' in shown && shown.partial))
    return finding && rest.forMs < (rest.blankMs ?? 0) ? undefined : { type: 'ended', reason: 'no-reply-seen' };
  if ('failure' in shown) return { type: 'failed', reason: shown.failure, detail: shown.detail };
  return { type: 'answered', reply: shown.reply, source: 'screen', shared: false };
}

/** How a prompt's work ended, or undefined while it may go on. */
export function verdictOn(evidence: Evidence): MessageEvent | undefined {
  const { finding, rest } = evidence;
  if (finding?.work) return ofRecorded(finding.work, finding, evidence);
  return rest && ofUnrecorded(evidence, rest);
}
