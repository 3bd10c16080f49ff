import { createHash } from 'node:crypto';
import { linkSync, readFileSync, readlinkSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { writeAtomically } from '../../base/store/folder.js';
import { outOfReach, unless } from '../../base/system/expected.js';
import type { Subject } from '../adapters/adapter.js';
import { geminiChats } from '../adapters/gemini.js';
import { fingerprint, type Parts, textOfParts } from '../adapters/transcript.js';
import { leadingLines } from '../conversations/archive.js';

interface Line {
  sessionId?: string;
  startTime?: string;
  kind?: string;
  type?: string;
  content?: Parts;
  displayContent?: Parts;
  $set?: { sessionId?: string };
}

export interface Chat {
  file: string;
  /** Changes with the file. */
  stamp: string;
  id: string;
  /** It was deleted while in use, and this is what has been written since. */
  headless: boolean;
  startedAt: number;
  timesLoaded: number;
  /** The fingerprint of its start; absent before the first prompt. */
  lastPrompt?: string;
}

const MOST_REMEMBERED = 1000;
const PROMPT_START = 200;
/** A file's name has only the start of its id. Any ending will do for one that has lost the rest. */
const ID_ENDING = '-0000-4000-8000-000000000000';

const remembered = new Map<string, Chat>();

export const isChatOf = (file: string, id: string): boolean => file.endsWith(`-${id.slice(0, 8)}.jsonl`);

export function readChat(file: string): Chat | undefined {
  const start = file.match(/-(\w{8})\.jsonl$/)?.[1];
  const stats = unless(outOfReach, () => statSync(file));
  if (!start || !stats) return undefined;
  const stamp = `${stats.ino} ${stats.size}`;
  if (remembered.get(file)?.stamp === stamp) return remembered.get(file);
  const lines = leadingLines<Line>(file, stats.size);
  const { sessionId, startTime = '', kind } = lines[0] ?? {};
  if (kind === 'subagent') return undefined;
  const prompt = lines
    .map((line) => (line.type === 'user' ? textOfParts(line.displayContent ?? line.content ?? '') : ''))
    .findLast((text) => text && !text.startsWith('<session_context>'));
  const chat = {
    ...{ file, stamp, id: sessionId ?? start + ID_ENDING, headless: !sessionId, startedAt: Date.parse(startTime) },
    timesLoaded: lines.filter((line) => line.$set?.sessionId).length,
    lastPrompt: prompt && fingerprint(prompt).slice(0, PROMPT_START),
  };
  if (remembered.size >= MOST_REMEMBERED) remembered.clear();
  remembered.set(file, chat);
  return chat;
}

/** The chat of this id, once something has been said in it. */
export const usedChat = (subject: Subject, id: string): Chat | undefined =>
  geminiChats(subject)
    .flatMap((file) => (isChatOf(file, id) && readChat(file)) || [])
    .find(({ lastPrompt }) => lastPrompt !== undefined);

function headerFor({ cwd }: Subject, sessionId: string): Buffer {
  const now = new Date().toISOString();
  const projectHash = createHash('sha256').update(cwd).digest('hex');
  return Buffer.from(`${JSON.stringify({ sessionId, projectHash, startTime: now, lastUpdated: now, kind: 'main' })}\n`);
}

/**
 * Each gemini that starts deletes the directory's chats that it takes for empty, those of running geminis included,
 * and with them any file of the same id. So a second link to the chat is kept in `dir`, from which it is put back.
 */
export function protectChat(subject: Subject, id: string, dir: string): void {
  const [link, pointer] = [join(dir, 'chat.jsonl'), join(dir, 'chat.path')];
  const earlier = unless(outOfReach, () => readlinkSync(pointer));
  const kept = earlier && isChatOf(earlier, id) ? unless(outOfReach, () => statSync(link)) : undefined;
  const file = kept ? earlier : usedChat(subject, id)?.file;
  if (!file || (kept && unless(outOfReach, () => statSync(file).ino) === kept.ino)) return;

  const chat = readChat(file);
  if (!chat || chat.headless) {
    const since = unless(outOfReach, () => readFileSync(file)) ?? Buffer.alloc(0);
    writeAtomically(file, Buffer.concat([kept ? readFileSync(link) : headerFor(subject, id), since]));
  }
  for (const old of [link, pointer]) rmSync(old, { force: true });
  // No link can be made across file systems.
  unless(outOfReach, () => linkSync(file, link));
  symlinkSync(file, pointer);
}
