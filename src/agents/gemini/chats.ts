import { createHash } from 'node:crypto';
import { linkSync, readFileSync, readlinkSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { writeAtomically } from '../../base/store/folder.js';
import { outOfReach, refusedBySystem, unless } from '../../base/system/expected.js';
import { listDir, readText } from '../../base/system/files.js';
import { promptStart } from '../fingerprint.js';
import { linesIn } from '../json-lines.js';
import { type AgentProcess, agentDir } from '../process.js';
import { type Line, typedIn } from './transcript.js';

type Header = Line & { sessionId?: string; startTime?: string; kind?: string };

export interface Chat {
  file: string;
  /** Changes with the file. */
  stamp: string;
  id: string;
  /** The file was deleted while in use, and holds only what was written since. */
  headless: boolean;
  startedAt: number;
  timesLoaded: number;
  /** The fingerprint of its start; absent before the first prompt. */
  lastPrompt?: string;
  /** Gemini refuses to resume a chat whose prompts were all taken back. */
  resumable: boolean;
}

/** In its macOS sandbox, as with `gemini -s`, it uses the second. */
const PROJECT_FOLDERS = ['.gemini/tmp', '.cache/.gemini/tmp'];
const HEADER_BYTES = 4096;
const MOST_REMEMBERED = 1000;
/** A chat's file name has only the start of its id. This pads an id whose header is lost. */
const ID_ENDING = '-0000-4000-8000-000000000000';

const remembered = new Map<string, Chat>();

/** Every conversation held in the agent's directory. Nothing in them says which process wrote which. */
export function chatFiles(agent: AgentProcess): string[] {
  const home = agentDir(agent, 'GEMINI_CLI_HOME', '');
  const projects = PROJECT_FOLDERS.flatMap((dir) => listDir(join(home, dir)).map((name) => join(home, dir, name)));
  const here = projects.filter((project) => readText(join(project, '.project_root'))?.trim() === agent.cwd);
  const folders = (here.length > 0 ? here : projects).map((project) => join(project, 'chats'));
  return folders.flatMap((folder) => listDir(folder).map((name) => join(folder, name)));
}

function roughIdOf(file: string): string | undefined {
  const start = file.match(/-(\w{8})\.jsonl$/)?.[1];
  return start && start + ID_ENDING;
}

export const isChatOf = (file: string, id: string): boolean => file.endsWith(`-${id.slice(0, 8)}.jsonl`);

/** A chat's id, from its first line. Undefined for a subagent's chat. */
export function idOfChat(file: string): string | undefined {
  const [header] = linesIn<Header>(file, 0, HEADER_BYTES);
  return header?.kind === 'subagent' ? undefined : (header?.sessionId ?? roughIdOf(file));
}

function keepsAnything(lines: Line[]): boolean {
  let kept: Line[] = [];
  for (const line of lines) {
    const { $rewindTo, $patch } = line;
    if ($rewindTo)
      kept.length = Math.max(
        0,
        kept.findIndex(({ id }) => id === $rewindTo),
      );
    else if ($patch) kept = kept.filter(({ id = '' }) => !$patch.removeIds?.includes(id));
    else if (line.type) kept.push(line);
  }
  return kept.some((line) => line.type === 'gemini' || typedIn(line));
}

export function readChat(file: string): Chat | undefined {
  const roughId = roughIdOf(file);
  const stats = unless(outOfReach, () => statSync(file));
  if (!roughId || !stats) return undefined;
  const stamp = `${stats.ino} ${stats.size}`;
  if (remembered.get(file)?.stamp === stamp) return remembered.get(file);
  const lines = linesIn<Header>(file, 0, stats.size);
  const { sessionId, startTime = '', kind } = lines[0] ?? {};
  if (kind === 'subagent') return undefined;
  const prompt = lines.map(typedIn).findLast(Boolean);
  const chat = {
    file,
    stamp,
    id: sessionId ?? roughId,
    headless: !sessionId,
    startedAt: Date.parse(startTime),
    timesLoaded: lines.filter((line) => line.$set?.sessionId).length,
    lastPrompt: prompt && promptStart(prompt),
    resumable: keepsAnything(lines),
  };
  if (remembered.size >= MOST_REMEMBERED) remembered.clear();
  remembered.set(file, chat);
  return chat;
}

/** The chat of this id, once something has been said in it that was not taken back. */
export const usedChat = (agent: AgentProcess, id: string): Chat | undefined =>
  chatFiles(agent)
    .flatMap((file) => (isChatOf(file, id) && readChat(file)) || [])
    .find(({ resumable }) => resumable);

function headerFor({ cwd }: AgentProcess, sessionId: string): Buffer {
  const now = new Date().toISOString();
  const projectHash = createHash('sha256').update(cwd).digest('hex');
  return Buffer.from(`${JSON.stringify({ sessionId, projectHash, startTime: now, lastUpdated: now, kind: 'main' })}\n`);
}

/**
 * Each gemini that starts deletes the directory's chats that it takes for empty, those of running geminis included,
 * and with them any file of the same id. So a second link to the chat is kept in `dir`, from which it is put back.
 */
export function protectChat(agent: AgentProcess, id: string, dir: string): void {
  const [link, pointer] = [join(dir, 'chat.jsonl'), join(dir, 'chat.path')];
  const earlier = unless(outOfReach, () => readlinkSync(pointer));
  const kept = earlier && isChatOf(earlier, id) ? unless(outOfReach, () => statSync(link)) : undefined;
  const file = kept ? earlier : usedChat(agent, id)?.file;
  if (!file || (kept && unless(outOfReach, () => statSync(file).ino) === kept.ino)) return;

  const chat = readChat(file);
  if (!chat || chat.headless) {
    const since = unless(outOfReach, () => readFileSync(file)) ?? Buffer.alloc(0);
    writeAtomically(file, Buffer.concat([kept ? readFileSync(link) : headerFor(agent, id), since]));
  }
  for (const old of [link, pointer]) rmSync(old, { force: true });
  // No link can be made across file systems.
  unless(refusedBySystem, () => linkSync(file, link));
  symlinkSync(file, pointer);
}
