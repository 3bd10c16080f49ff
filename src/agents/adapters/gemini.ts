import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { outOfReach, unless } from '../../base/system/expected.js';
import { listDir } from '../../base/system/files.js';
import { failureOf } from '../screen-outcome.js';
import { type Adapter, agentDir, type Subject } from './adapter.js';
import { findInTranscripts, type Parts, type Step, textOfParts } from './transcript.js';

interface Line {
  type: string;
  content: Parts;
  toolCalls?: unknown[];
}

function readStep(line: Line): Step | undefined {
  const text = textOfParts(line.content);
  if (line.type === 'user') return text ? { prompt: text } : { working: true };
  if (line.type === 'error') return { outcome: { failure: failureOf(text) }, final: true };
  if (line.type === 'info' && /cancell?ed/i.test(text)) return { outcome: { failure: 'interrupted' }, final: true };
  if (line.type !== 'gemini') return undefined;
  return line.toolCalls?.length || !text ? { working: true } : { outcome: { reply: text } };
}

/** Every conversation held in the agent's directory. Nothing in them says which process wrote which. */
export function geminiChats(subject: Subject): string[] {
  const projects = join(agentDir(subject, 'GEMINI_CLI_HOME', ''), '.gemini', 'tmp');
  const rootOf = (project: string) =>
    unless(outOfReach, () => readFileSync(join(projects, project, '.project_root'), 'utf8').trim());
  const here = listDir(projects).filter((project) => rootOf(project) === subject.cwd);
  const folders = (here.length > 0 ? here : listDir(projects)).map((project) => join(projects, project, 'chats'));
  return folders.flatMap((folder) => listDir(folder).map((name) => join(folder, name)));
}

export const gemini: Adapter = {
  anonymous: true,

  async findTurn(subject, query) {
    return findInTranscripts(query.transcript ? [] : geminiChats(subject), query, readStep);
  },
};
