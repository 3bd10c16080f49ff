import { dirname, join } from 'node:path';
import { parseJson } from '../../base/system/expected.js';
import { modifiedAt, readText } from '../../base/system/files.js';
import { canonical } from '../../protocol/paths.js';
import type { ConversationHints, Driver } from '../driver.js';
import { fingerprint, shownLast } from '../fingerprint.js';
import { followLines } from '../json-lines.js';
import { MCP_ARGV, mcpServers, runMcpCommand, SERVER_NAME } from '../mcp-server.js';
import { type AgentProcess, agentDir, environmentOf } from '../process.js';
import { type Chat, chatFiles, idOfChat, isChatOf, protectChat, readChat, usedChat } from './chats.js';
import { newParser } from './transcript.js';

/** Of the rules that cover a folder, gemini follows the one with the longest path. `home` is its own folder. */
function trustsFolder(agent: AgentProcess, home: string, dir: string): boolean {
  const file = environmentOf(agent).GEMINI_CLI_TRUSTED_FOLDERS_PATH || join(home, 'trustedFolders.json');
  const rules = Object.entries(parseJson<Record<string, string>>(readText(file) ?? '') ?? {});
  const covers = ([path, level]: [string, string]) =>
    `${dir}/`.startsWith(join(canonical(level === 'TRUST_PARENT' ? dirname(path) : path), '/'));
  const [[, level = ''] = []] = rules.filter(covers).sort(([a], [b]) => b.length - a.length);
  return level.startsWith('TRUST_');
}

const MOST_CANDIDATES = 40;
/** Gemini writes a chat's file a little after it has drawn the change. */
const LAG_MS = 5000;
const OUT_OF_QUOTA_OR_CAPACITY = /^(Usage limit reached|We are currently experiencing high demand)/;
const BANNER = /Gemini CLI v\d/;
/** In a fingerprint: the command as it was sent, above the composer's rule, and not as a draft below it. */
const SENT_CLEAR = />\/(clear|new)[^✦>]*─/;

const homeOf = (agent: AgentProcess) => join(agentDir(agent, 'GEMINI_CLI_HOME', ''), '.gemini');

const newestFirst = (files: string[]) =>
  files
    .map((file) => ({ file, at: modifiedAt(file) }))
    .sort((a, b) => b.at - a.at)
    .map(({ file }) => file);

function unclaimed(files: string[], { taken, known = '' }: ConversationHints): Chat[] {
  const free = files.filter((file) => isChatOf(file, known) || ![...taken].some((id) => isChatOf(file, id)));
  return newestFirst(free)
    .slice(0, MOST_CANDIDATES)
    .flatMap((file) => readChat(file) ?? []);
}

export const gemini: Driver = {
  homeVariables: ['GEMINI_CLI_HOME'],
  markerVariables: /^GEMINI_CLI(_NO_RELAUNCH)?$/,
  grammar: {
    choosers: /^(-r|-i|--resume|--session-id|--session-file|--prompt-interactive)$/,
    switches:
      /^(-[ydsl]|--(yolo|debug|sandbox|screen-reader|skip-trust|(experimental-)?acp|(accept-)?raw-output(-risk)?|(no|list)-.*))$/,
    lists: /^(-e|--(extensions|include-directories|allowed-.*|(admin-)?policy))$/,
  },
  skills: (agent) => join(homeOf(agent), 'skills'),
  trusts: (agent, dir) => trustsFolder(agent, homeOf(agent), dir),
  loginFile: (agent) => join(homeOf(agent), 'oauth_creds.json'),
  limitDialog: {
    stops: /^Stop$/,
    says: ({ text, options }) =>
      OUT_OF_QUOTA_OR_CAPACITY.test(text.replace(/\s+/g, ' ')) || options.join() === 'Keep trying,Stop',
    inTurn: true,
  },
  // Gemini has no per-launch MCP setting that an ordinary user may use.
  mcp: {
    settings: mcpServers,
    files: (agent) => [homeOf(agent), join(agent.cwd, '.gemini')].map((dir) => join(dir, 'settings.json')),
    install: () => runMcpCommand('gemini', 'add', '--scope', 'user', SERVER_NAME, ...MCP_ARGV),
  },

  // Gemini holds no file open and writes no pid, so the chat is identified by the last prompt in the pane.
  async current(agent, hints) {
    const chats = unclaimed(chatFiles(agent), hints);
    // What stands above the banner is from an earlier run in the same shell, or from before the screen was emptied.
    const parts = (await hints.shown()).split(BANNER).map(fingerprint);
    const [earlier, shown] = [parts.slice(0, -1).join(''), parts.at(-1) ?? ''];
    const fitting = shownLast(chats, shown, ({ lastPrompt }) => (lastPrompt === undefined ? '' : `>${lastPrompt}`));
    const isKnown = ({ file }: Chat) => isChatOf(file, hints.known ?? '');
    if (fitting.length > 0) return fitting.some(isKnown) ? hints.known : fitting[0]?.id;

    // /clear empties the screen and begins a chat. Ctrl-L only empties the screen.
    const lastPrompt = chats.find((chat) => isKnown(chat) && chat.lastPrompt !== undefined)?.lastPrompt;
    if (lastPrompt === undefined || shown.includes('✦')) return hints.known;
    const begun = chats.some(
      (chat) => !isKnown(chat) && chat.lastPrompt === undefined && chat.startedAt > hints.askedAt - LAG_MS,
    );
    // Another gemini that starts here deletes the empty chat, and then only the scrollback tells.
    const promptAt = earlier.lastIndexOf(`>${lastPrompt}`);
    return begun || (promptAt >= 0 && SENT_CLEAR.test(earlier.slice(promptAt))) ? undefined : hints.known;
  },

  candidates: async (agent, since) =>
    chatFiles(agent).flatMap((file) => (modifiedAt(file) >= since - LAG_MS && idOfChat(file)) || []),
  anonymous: true,
  read: (agent, id, since) =>
    followLines(() => newestFirst(chatFiles(agent).filter((file) => isChatOf(file, id)))[0], since, newParser),

  hasHistory: (agent, id) => usedChat(agent, id) !== undefined,
  timesLoaded: (agent, id) => usedChat(agent, id)?.timesLoaded ?? 0,
  protect: protectChat,
};
