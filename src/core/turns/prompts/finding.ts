import { type ConversationEvent, contextTokensAfter } from '../../../agents/events.js';
import { fingerprint } from '../../../agents/fingerprint.js';
import { type Work, worksOf } from '../../../agents/work.js';

/** What the conversations that an agent may be in say of one message. */
export interface Finding {
  /** Absent until a conversation has the message's prompt. */
  work?: Work;
  conversation?: string;
  /** The prompt was merged with another, or may be another tab's. */
  mixed: boolean;
  /** No later prompt has come. */
  isLatest: boolean;
  /** A turn has been interrupted, or has failed, since it was typed. */
  turnCutShort: boolean;
  contextTokens?: number | null;
  /** The events of the conversation that has the prompt. */
  events?: ConversationEvent[];
}

export interface Candidate {
  id: string;
  events: ConversationEvent[];
  /** `own` is this tab's. `contested` may be that of a tab that was sent the same text. */
  ownership: 'own' | 'free' | 'contested';
}

interface Sought {
  /** All that the composer held. */
  text: string;
  beganAt: number;
  /** The time of its prompt, once that has been found. */
  promptAt?: number;
  /** The agent may have recorded it together with other text. */
  mayBeMerged: boolean;
  /** Whether that prompt is known to be another message's. */
  isClaimed(conversation: string, at: number): boolean;
}

const CUTS_SHORT: ConversationEvent['type'][] = ['interrupt', 'error', 'limit', 'signed-out'];

/** Matches a prompt to a message by its whole text, never by similarity. `candidates` are likeliest first. */
export function findIn(candidates: Candidate[], { text, beganAt, promptAt, mayBeMerged, isClaimed }: Sought): Finding {
  const wanted = fingerprint(text);
  const prompts = candidates.flatMap((candidate) => {
    const works = worksOf(candidate.events);
    return works.flatMap((work) => {
      const inTime = promptAt === undefined ? work.startedAt >= beganAt : work.startedAt === promptAt;
      if (work.prompt === undefined || !inTime) return [];
      return { candidate, work, print: fingerprint(work.prompt), isLatest: work === works.at(-1) };
    });
  });
  const exact = prompts.find(
    ({ candidate, work, print }) => print === wanted && !isClaimed(candidate.id, work.startedAt),
  );
  const merged = prompts.find(
    ({ candidate, print }) => candidate.ownership === 'own' && print !== wanted && print.includes(wanted),
  );
  const found = exact ?? (mayBeMerged && wanted ? merged : undefined);
  const own = candidates.filter(({ ownership }) => ownership === 'own').flatMap(({ events }) => events);
  return {
    work: found?.work,
    conversation: found?.candidate.id,
    mixed: found !== exact || found?.candidate.ownership === 'contested',
    isLatest: found?.isLatest ?? false,
    contextTokens: found && contextTokensAfter(found.candidate.events),
    events: found?.candidate.events,
    turnCutShort: own.some(({ type, at }) => at >= beganAt && CUTS_SHORT.includes(type)),
  };
}
