import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { outOfReach, unless } from '../../base/system/expected.js';
import { openFiles } from '../../base/system/processes.js';
import { failureOf } from '../screen-outcome.js';
import { type Adapter, agentDir, type Subject } from './adapter.js';
import { findInTranscripts, type Parts, type Step, textOfParts } from './transcript.js';

interface Line {
  type: string;
  payload: {
    type: string;
    item?: { type: string; content: Parts };
    message?: string;
    error?: unknown;
    last_agent_message?: string | null;
  };
}

const isRollout = (file: string) => /rollout-[^/]*\.jsonl$/.test(file);

function readStep({ type, payload }: Line): Step | undefined {
  if (type !== 'event_msg') return undefined;
  if (payload.item?.type === 'UserMessage') return { prompt: textOfParts(payload.item.content), joins: true };
  if (payload.type === 'user_message') return { prompt: payload.message ?? '', joins: true };
  if (payload.type === 'turn_aborted') return { outcome: { failure: 'interrupted' }, final: true };
  if (payload.type !== 'task_complete') return undefined;
  const outcome = payload.error
    ? { failure: failureOf(JSON.stringify(payload.error)) }
    : { reply: payload.last_agent_message ?? '' };
  return { outcome, final: true };
}

/** Codex holds its transcript open, unless its shared background server does so for it. */
const openRollouts = async (subject: Subject): Promise<string[]> => (await openFiles(subject.pids)).filter(isRollout);

function everyRollout(subject: Subject): string[] {
  const sessions = join(agentDir(subject, 'CODEX_HOME', '.codex'), 'sessions');
  const names = unless(outOfReach, () => readdirSync(sessions, { recursive: true, encoding: 'utf8' })) ?? [];
  return names.filter(isRollout).map((name) => join(sessions, name));
}

export const codex: Adapter = {
  anonymous: true,

  async findTurn(subject, query) {
    if (query.transcript) return findInTranscripts([], query, readStep);
    const open = await openRollouts(subject);
    return findInTranscripts(open.length > 0 ? open : everyRollout(subject), query, readStep);
  },
};
