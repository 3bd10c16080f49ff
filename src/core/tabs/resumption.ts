import { randomUUID } from 'node:crypto';
import { markSettings } from '../../agents/arguments.js';
import { driverOf } from '../../agents/drivers.js';
import type { Profile } from '../../agents/profile.js';
import { isDirectory } from '../../base/system/files.js';
import { argumentValues, isShellTab, keepArguments } from './command-line.js';
import { movedTo, storedSource } from './conversation-source.js';
import type { Conversation, TabRecord } from './record.js';
import type { Tab } from './tab.js';

const PLACEHOLDER = '{conversation}';

/** What one launch of a tab runs, and in which conversation. */
export interface Opening {
  /** The tab's command, without arguments that conflict with resuming. */
  command?: string;
  /** For the agent that the command starts. */
  args: string[];
  /** An agent that someone had started from the tab's shell, to be started from it again. */
  byHand?: { argv: string[]; cwd: string; env: Record<string, string> };
  conversation?: Conversation;
  resumed: boolean;
  obstacle?: string;
  /** In place of the tab's own directory. */
  cwd?: string;
  /** Nothing is run: the tab only shows that it had ended, with this code. */
  endsWith?: number;
}

const filledIn = (args: string[], id = '') => args.map((arg) => arg.replaceAll(PLACEHOLDER, () => id));

/** Added to the agent's arguments while it works in a worktree of a project that it trusts. */
export const visitArgs = ({ visit }: TabRecord, profile?: Profile): string[] =>
  (visit?.trusted && profile?.worktreeArgs) || [];

/** Marks the arguments that are settings, and not a first prompt or a choice of conversation. */
function settingsAmong(words: string[], profile: Profile | undefined): boolean[] {
  const driver = profile && driverOf(profile);
  return driver ? markSettings(words, driver.grammar) : words.map(() => true);
}

/** Names the new conversation where the agent lets its launcher do so, unless the command has chosen one. */
export function beginning({ command, harness, cwd }: TabRecord, profiles: Profile[]): Opening {
  const profile = profiles.find(({ name }) => name === harness);
  if (!command || !profile?.beginArgs) return { command, args: [], resumed: false };
  const flags = argumentValues(command).map((word) => word.replace(/=.*/s, ''));
  const own = [...profile.beginArgs, ...(profile.resumeArgs ?? [])].filter((arg) => arg.startsWith('-'));
  if (flags.some((flag) => own.includes(flag) || driverOf(profile)?.grammar.choosers.test(flag)))
    return { command, args: [], resumed: false };
  const id = randomUUID();
  const conversation = { agent: profile.name, id, cwd, env: {} };
  return { command, args: filledIn(profile.beginArgs, id), conversation, resumed: false };
}

const argsToResume = ({ resumeArgs, continueArgs }: Profile, id: string | undefined) =>
  (id ? undefined : continueArgs) ?? resumeArgs;

function obstacleTo(record: TabRecord, { agent, id, cwd }: Conversation, profile: Profile, others: TabRecord[]) {
  const args = argsToResume(profile, id);
  if (!args) return `the profile of ${agent} has no resume_args`;
  if (!isShellTab(record) && record.harness !== agent)
    return `its command does not start with ${agent}, so cs cannot pass it "${filledIn(args, id).join(' ')}"`;
  if (args.some((arg) => arg.includes(PLACEHOLDER)))
    return id ? undefined : `the profile of ${agent} has no begin_args, so its conversation has no known id`;
  const shared = others.some(({ conversation }) => conversation?.agent === agent && conversation.cwd === cwd);
  return shared ? `${agent} resumes only a directory's newest conversation, and another tab runs it there` : undefined;
}

/** A new conversation in `cwd` for the agent that the tab runs now, without the first prompt that its command may have. */
export function beginningIn(cwd: string, record: TabRecord, profiles: Profile[]): Opening {
  const { command, harness, conversation } = record;
  const profile = profiles.find(({ name }) => name === (harness ?? conversation?.agent));
  if (conversation?.argv && isShellTab(record)) {
    const [program = '', ...given] = conversation.argv;
    const kept = settingsAmong(given, profile);
    const argv = [program, ...given.filter((_, index) => kept[index])];
    const { HOME: _, ...env } = conversation.env;
    const byHand = { argv: [...argv, ...visitArgs(record, profile)], cwd, env };
    const begun = { agent: conversation.agent, cwd, env: conversation.env, argv };
    return { command, args: [], byHand, conversation: begun, resumed: false, cwd };
  }
  const settings =
    harness && command ? keepArguments(command, settingsAmong(argumentValues(command), profile)) : command;
  return { ...beginning({ ...record, command: settings, cwd }, profiles), cwd };
}

/** Goes on with the tab's conversation. With nothing said in it yet, the agent simply begins. `others` are the other tabs. */
export function resuming(
  { record, dir }: Pick<Tab, 'record' | 'dir'>,
  profiles: Profile[],
  others: TabRecord[],
): Opening {
  const { conversation: earlier, command } = record;
  const profile = profiles.find(({ name }) => name === earlier?.agent);
  const anew = () => (record.visit ? beginningIn(record.visit.cwd, record, profiles) : beginning(record, profiles));
  if (!earlier || !profile) return anew();
  const { id, cwd, env, argv } = earlier;
  const source = storedSource(record, profiles);
  const driver = source?.driver;
  if (id) source?.driver.protect?.(source.agent, id, dir);
  const empty = source?.driver.hasHistory && !(id && source.driver.hasHistory(source.agent, id));
  const obstacle = empty ? undefined : obstacleTo(record, earlier, profile, others);
  const resumed = !empty && !obstacle;
  const args = resumed ? filledIn(argsToResume(profile, id) ?? [], id) : [];
  const loadedBefore = resumed && id ? source?.driver.timesLoaded?.(source.agent, id) : undefined;
  const conversation = { ...movedTo(earlier, resumed ? id : undefined), loadedBefore, pid: undefined, left: undefined };
  const settingsIn = (words: string[]) => settingsAmong(words, profile);

  if (argv && isShellTab(record)) {
    if (!isDirectory(cwd)) return { command, args: [], resumed: false, obstacle: `${cwd} is gone` };
    const [program = '', ...given] = argv;
    const kept = settingsIn(given);
    const settings = given.filter((_, index) => kept[index]);
    // An agent without a driver may be an interpreter and its script, which nothing can come between.
    const words = driver ? [program, ...args, ...settings, ...visitArgs(record, profile)] : [...argv, ...args];
    const { HOME: _, ...moved } = env;
    return { command, args: [], byHand: { argv: words, cwd, env: moved }, conversation, resumed, obstacle };
  }
  if (!resumed || !command) return { ...anew(), obstacle };
  return { command: keepArguments(command, settingsIn(argumentValues(command))), args, conversation, resumed };
}
