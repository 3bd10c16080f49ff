import { failedBy, isOver, replyOf, type Work } from '../../agents/work.js';
import { isoTime, type TurnView } from '../../protocol/views.js';

function outcomeOf(work: Work, agentAtWork: boolean): TurnView['outcome'] {
  if (work.failure && (work.turn === 'ended' || !agentAtWork)) return work.failure;
  if (isOver(work)) return 'answered';
  if (agentAtWork) return 'running';
  if (work.trouble) return failedBy(work.trouble).failure;
  return work.turn === 'running' || work.subagents.size > 0 ? 'interrupted' : 'answered';
}

/** The prompts of a conversation with what came of each. `messageOf` names the receipt of one that `cs` sent. */
export function turnsOf(works: Work[], agentAtWork: boolean, messageOf: (work: Work) => string | null): TurnView[] {
  return works.flatMap((work) => {
    if (work.prompt === undefined) return [];
    const outcome = outcomeOf(work, agentAtWork);
    return {
      prompt: work.prompt.trim(),
      reply: outcome === 'answered' ? replyOf(work) : null,
      outcome,
      started_at: isoTime(work.startedAt),
      finished_at: outcome === 'running' ? null : isoTime(work.lastAt),
      message: messageOf(work),
    };
  });
}
