// Gemini holds no file open and writes no pid, so its conversation is the chat whose last prompt its pane shows.

import { statSync } from 'node:fs';
import { outOfReach, unless } from '../../base/system/expected.js';
import { geminiChats } from '../adapters/gemini.js';
import { fingerprint } from '../adapters/transcript.js';
import { type Chat, isChatOf, protectChat, readChat, usedChat } from '../gemini/chats.js';
import type { Archive, Clues } from './archive.js';

const MOST_CANDIDATES = 40;
/** Gemini writes a chat's file a little after it has drawn the change. */
const LAG_MS = 5000;
const BANNER = /Gemini CLI v\d/;

/** Newest first. */
function candidates(files: string[], { taken, transcript }: Clues): Chat[] {
  return files
    .filter((file) => file === transcript || ![...taken].some((id) => isChatOf(file, id)))
    .map((file) => ({ file, at: unless(outOfReach, () => statSync(file).mtimeMs) ?? 0 }))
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
    const isKnown = ({ file }: Chat) => isChatOf(file, clues.known ?? '');
    const own = fitting.find(({ file }) => file === clues.transcript) ?? fitting.find(isKnown) ?? fitting[0];
    if (own) return isKnown(own) ? clues.known : own.id;

    // /clear empties the screen and begins a chat. Ctrl-L only empties the screen.
    const used = chats.some((chat) => isKnown(chat) && chat.lastPrompt !== undefined);
    const begun = chats.some(
      (chat) => !isKnown(chat) && chat.lastPrompt === undefined && chat.startedAt > clues.askedAt - LAG_MS,
    );
    return used && begun && !shown.includes('✦') ? undefined : clues.known;
  },

  hasHistory: (subject, id) => usedChat(subject, id) !== undefined,

  timesLoaded: (subject, id) => usedChat(subject, id)?.timesLoaded ?? 0,

  protect: protectChat,
};
