// Gemini holds no file open and writes no pid, so its conversation is the chat whose last prompt its pane shows.
import { statSync } from 'node:fs';
import { geminiChats } from '../agents/adapters/gemini.js';
import { fingerprint, type Parts, textOfParts } from '../agents/adapters/transcript.js';
import { orUndefined } from '../system/files.js';
import { type Archive, type Clues, leadingLines } from './archive.js';

interface Line {
  sessionId?: string;
  startTime?: string;
  kind?: string;
  type?: string;
  content?: Parts;
  displayContent?: Parts;
}

interface Chat {
  file: string;
  size: number;
  id: string;
  startedAt: number;
  /** The fingerprint of its start; absent before the first prompt. */
  lastPrompt?: string;
}

const MOST_CANDIDATES = 40;
const MOST_REMEMBERED = 1000;
const PROMPT_START = 200;
/** Gemini writes a chat's file a little after it has drawn the change. */
const LAG_MS = 5000;
const BANNER = /Gemini CLI v\d/;

const remembered = new Map<string, Chat>();

function readChat(file: string): Chat | undefined {
  const size = orUndefined(() => statSync(file).size) ?? 0;
  if (remembered.get(file)?.size === size) return remembered.get(file);
  const [header, ...lines] = leadingLines<Line>(file, size);
  if (!header?.sessionId || header.kind === 'subagent') return undefined;
  const prompt = lines
    .map((line) => (line.type === 'user' ? textOfParts(line.displayContent ?? line.content ?? '') : ''))
    .findLast((text) => text && !text.startsWith('<session_context>'));
  const lastPrompt = prompt && fingerprint(prompt).slice(0, PROMPT_START);
  const chat = { file, size, id: header.sessionId, startedAt: Date.parse(header.startTime ?? ''), lastPrompt };
  if (remembered.size >= MOST_REMEMBERED) remembered.clear();
  remembered.set(file, chat);
  return chat;
}

/** A file's name ends with the start of its id, which spares reading the others. */
const mayHold = (file: string, id: string) => file.includes(`-${id.slice(0, 8)}.`);

/** Newest first. */
function candidates(files: string[], { taken, transcript }: Clues): Chat[] {
  return files
    .filter((file) => file === transcript || ![...taken].some((id) => mayHold(file, id)))
    .map((file) => ({ file, at: orUndefined(() => statSync(file).mtimeMs) ?? 0 }))
    .sort((a, b) => b.at - a.at)
    .slice(0, MOST_CANDIDATES)
    .flatMap(({ file }) => readChat(file) ?? []);
}

export const gemini: Archive = {
  variable: 'GEMINI_CLI_HOME',
  grammar: {
    choosers: /^(-r|-i|--resume|--session-id|--session-file|--prompt-interactive)$/,
    switches: /^(-[yds]|--(yolo|debug|sandbox|screen-reader|skip-trust|no-.*))$/,
    lists: /^(-e|--(extensions|include-directories|allowed-.*|(admin-)?policy))$/,
  },

  async current(subject, clues) {
    const chats = candidates(geminiChats(subject), clues);
    // What stands above the banner is from an earlier run in the same shell.
    const shown = fingerprint((await clues.shown()).split(BANNER).at(-1) ?? '');
    const reach = ({ lastPrompt }: Chat) => {
      const at = lastPrompt === undefined ? -1 : shown.lastIndexOf(`>${lastPrompt}`);
      return at < 0 ? 0 : at + 1 + (lastPrompt?.length ?? 0);
    };
    const furthest = Math.max(...chats.map(reach));
    const fitting = chats.filter((chat) => furthest > 0 && reach(chat) === furthest);
    const own =
      fitting.find(({ file }) => file === clues.transcript) ??
      fitting.find(({ id }) => id === clues.known) ??
      fitting[0];
    if (own) return own.id;

    // /clear empties the screen and begins a chat. Ctrl-L only empties the screen.
    const used = chats.some(({ id, lastPrompt }) => id === clues.known && lastPrompt !== undefined);
    const begun = chats.some((chat) => chat.lastPrompt === undefined && chat.startedAt > clues.askedAt - LAG_MS);
    return used && begun && !shown.includes('✦') ? undefined : clues.known;
  },

  hasHistory: (subject, id) =>
    geminiChats(subject).some((file) => mayHold(file, id) && readChat(file)?.lastPrompt !== undefined),
};
