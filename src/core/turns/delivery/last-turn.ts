import { textOf } from '../../../agents/screen.js';
import { worksOf } from '../../../agents/work.js';
import { looksLikePoke } from '../../messages/body.js';
import type { Message } from '../../messages/message.js';
import { readBack, runningSource } from '../../tabs/conversation-source.js';
import type { TabRecord } from '../../tabs/record.js';
import type { Snapshot } from '../../tabs/snapshot.js';
import type { Target } from './target.js';

/** How the last turn of an idle agent ended, whoever began it. */
export interface Ending {
  /** When it began, where that is known. */
  turn?: number;
  /** By an interrupt or a denial. */
  cutShort: boolean;
  byPerson: boolean;
}

/** An interrupt notice more rows than this above the composer belongs to an earlier turn. */
const LAST_ROWS = 4;

function onScreen({ profile, reading }: Target, last: Message | undefined): Ending {
  const above = reading.composer?.above.filter(({ text }) => text) ?? [];
  const lastReply = above.findLastIndex(({ text }) => profile.screen?.reply?.test(text));
  const shown = profile.screen?.interrupted?.test(textOf(above.slice(lastReply + 1).slice(-LAST_ROWS))) ?? false;
  const handedBack = last?.phase.is === 'failed' && last.phase.reason === 'interrupted' && !reading.composer?.empty;
  return { cutShort: shown || handedBack, byPerson: true };
}

/** `last` is the last message that was typed into the tab. */
export async function lastTurn(
  { agent, at }: Snapshot,
  target: Target,
  { conversation }: TabRecord,
  last: Message | undefined,
): Promise<Ending> {
  const source = agent && runningSource(agent);
  const hasPrompt = ({ type }: { type: string }) => type === 'prompt';
  const events =
    source && conversation?.id ? await readBack(source, conversation.id, at, (read) => read.some(hasPrompt)) : [];
  const work = worksOf(events).findLast(({ prompt }) => prompt !== undefined);
  if (!work) return onScreen(target, last);
  // Claude records no interrupt that comes before it has said anything.
  const cutShort = work.failure === 'interrupted' || work.turn === 'running';
  return { turn: work.startedAt, cutShort, byPerson: !looksLikePoke(work.prompt ?? '') };
}
