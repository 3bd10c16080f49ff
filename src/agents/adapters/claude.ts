import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { malformed, unless } from '../../base/system/expected.js';
import { listDir } from '../../base/system/files.js';
import type { Activity } from '../classify.js';
import { failureOf } from '../screen-outcome.js';
import { type Adapter, agentDir, type Subject } from './adapter.js';
import { findInTranscripts, type Parts, type Step, textOfParts } from './transcript.js';

interface Status {
  sessionId: string;
  status?: string;
  statusUpdatedAt?: number;
}

interface Line {
  type: string;
  isSidechain?: boolean;
  isMeta?: boolean;
  isCompactSummary?: boolean;
  isApiErrorMessage?: boolean;
  apiErrorStatus?: number;
  error?: string;
  message: { id?: string; content: Parts; stop_reason?: string };
  attachment?: { type: string; prompt: Parts };
}

const ACTIVITIES: Record<string, Activity> = { idle: 'idle', busy: 'busy', waiting: 'dialog' };

const configDir = (subject: Subject) => agentDir(subject, 'CLAUDE_CONFIG_DIR', '.claude');

/** Claude keeps this file current for as long as it runs, interrupts and denials included. */
export function claudeStatus(subject: Subject): Status | undefined {
  const file = join(configDir(subject), 'sessions', `${subject.pids[0]}.json`);
  return unless(malformed, () => JSON.parse(readFileSync(file, 'utf8')));
}

function stepReader(): (line: Line) => Step | undefined {
  // One message is written as a line for each of its blocks.
  let said = { id: undefined as string | undefined, text: '' };
  return (line) => {
    if (line.isSidechain || line.isMeta || line.isCompactSummary) return undefined;
    if (line.attachment?.type === 'queued_command') return { prompt: textOfParts(line.attachment.prompt), joins: true };
    if (line.type !== 'user' && line.type !== 'assistant') return undefined;
    const text = textOfParts(line.message.content);
    if (line.type === 'user') {
      if (text.startsWith('[Request interrupted')) return { outcome: { failure: 'interrupted' }, final: true };
      return text ? { prompt: text } : { working: true };
    }
    if (line.isApiErrorMessage)
      return { outcome: { failure: failureOf(`${line.apiErrorStatus} ${line.error} ${text}`) } };
    said = { id: line.message.id, text: (said.id === line.message.id ? said.text : '') + text };
    const ended = line.message.stop_reason && line.message.stop_reason !== 'tool_use';
    return ended && said.text ? { outcome: { reply: said.text } } : { working: true };
  };
}

export const claude: Adapter = {
  report(subject) {
    const status = claudeStatus(subject);
    const activity = ACTIVITIES[status?.status ?? ''];
    return activity && { source: 'status file', activity, at: status?.statusUpdatedAt };
  },

  async findTurn(subject, query) {
    const projects = join(configDir(subject), 'projects');
    const session = claudeStatus(subject)?.sessionId;
    const candidates = session ? listDir(projects).map((project) => join(projects, project, `${session}.jsonl`)) : [];
    return findInTranscripts(candidates, query, stepReader());
  },
};
