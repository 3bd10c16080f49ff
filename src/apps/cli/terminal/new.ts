import { InvalidArgumentError } from 'commander';
import { quote, join as shellJoin } from 'shlex';
import type { Client } from '../../../client/client.js';
import { CsError } from '../../../protocol/errors.js';
import type { Result } from '../../../protocol/methods/index.js';
import type { NewTab } from '../../../protocol/methods/tabs.js';
import type { TabView } from '../../../protocol/views.js';
import { type Command, clientOf, collect, leaf, type Register, wholeNumber } from '../support/command.js';
import { type OneTabOptions, onlyOneGroup, onlyOneTab } from '../support/naming.js';
import { isTerminal, note } from '../support/output.js';
import { fail, report } from '../support/result.js';

interface Options extends OneTabOptions {
  tabGroup?: string;
  command?: string;
  preset?: string;
  env?: string[];
  prompt?: string;
  worktree?: boolean;
  restart?: boolean;
  focus?: boolean;
  count?: number;
}

const MOST_AT_ONCE = 100;

function count(text: string): number {
  const number = wholeNumber(text);
  if (number >= 1 && number <= MOST_AT_ONCE) return number;
  throw new InvalidArgumentError(`Use 1 to ${MOST_AT_ONCE}.`);
}

function tellOf({ notes = [], ended }: Result<'tabs.new'>): void {
  notes.forEach(note);
  if (ended?.failed) fail(new CsError('failed', ended.text));
  else if (ended) note(ended.text);
}

/** Opens none if one of the names is in use. */
async function openSeveral(client: Client, request: NewTab, options: Options): Promise<void> {
  const names = Array.from({ length: options.count ?? 1 }, (_, at) => request.name && `${request.name}-${at + 1}`);
  const taken = (await client.call('tabs.list', {})).tabs.find(({ name }) => names.includes(name));
  if (taken)
    throw new CsError(
      'failed',
      `the name "${taken.name}" is in use, so no tab was opened; choose another, or close it`,
    );
  const tabs: TabView[] = [];
  for (const name of names) {
    const opened = await client.call('tabs.new', { ...request, name });
    tabs.push(opened.tab);
    report(options, { tabs }, opened.tab.name);
    tellOf(opened);
    if (opened.ended?.failed) return;
  }
}

export function assignment(text: string): [string, string] {
  const equals = text.indexOf('=');
  if (equals < 1) throw new CsError('usage', `--env takes NAME=VALUE, not "${text}"`);
  return [text.slice(0, equals), text.slice(equals + 1)];
}

const withTabFlags = (command: Command): Command =>
  command
    .option('-t, --tab-name <name>', 'its name (default: after its command)', onlyOneTab)
    .option('-g, --tab-group <group>', 'its group (default: "default")', onlyOneGroup)
    .option('--command <line>', 'a shell command line to run (default: your shell)')
    .option('--preset <name>', 'a preset from the config')
    .option('--env <name=value>', 'set a variable; may be repeated', collect)
    .option('--prompt <text>', 'queue a first message')
    .option('--worktree', 'give it a git worktree and branch, which are never removed while they hold work')
    .option('--restart', 'relaunch it when it dies, in its conversation and with its queue')
    .option('--count <count>', 'open that many, named <name>-1, <name>-2 and so on', count)
    .option('--focus', 'make it the current window');

/** Returns the tab, if it is one and is running. */
async function open(path: string | undefined, options: Options, self: Command): Promise<TabView | undefined> {
  const { tabName: name, tabGroup: group, command, preset, prompt, worktree, restart, focus } = options;
  const env = Object.fromEntries((options.env ?? []).map(assignment));
  const callerEnv = process.env as Record<string, string>;
  const request = {
    path,
    name,
    group,
    command,
    preset,
    env,
    callerEnv,
    prompt,
    worktree,
    restart,
    focus,
    watchesStart: true,
  };
  if (options.count) return void (await openSeveral(clientOf(self), request, options));
  const opened = await clientOf(self).call('tabs.new', request);
  report(options, opened.tab, opened.tab.name);
  tellOf(opened);
  return opened.ended ? undefined : opened.tab;
}

export const newTab: Register = (parent) =>
  withTabFlags(
    leaf(parent, 'new [path]', {
      summary: 'Open a tab, and print its name',
      details: "It starts at path, or at the workspace's root, with the caller's environment.",
      examples: [
        'cs t n --tab-name=@@Worker --command claude',
        "cs t n docs -t @@Writer --preset reviewer --prompt 'check the links'",
        'cs t n -t w --count 3 -g crew --command claude --worktree --restart',
      ],
      remote: true,
    }),
  ).action(async (path: string | undefined, options: Options, self: Command) => void (await open(path, options, self)));

export const newByCommand: Register = (parent) =>
  withTabFlags(
    leaf(parent, 'new [command...]', {
      summary: 'Open an agent, a command or a shell in a tab',
      details:
        "The tab is named after the command. One word is a shell command line. The command's own flags go after --.",
      examples: ['cs new claude', 'cs new -t reviewer -- claude --model opus', "cs new 'npm run dev'"],
      remote: true,
    }),
  ).action(async (words: string[], options: Options, self: Command) => {
    if (words.length > 0 && options.command !== undefined)
      throw new CsError(
        'usage',
        'the command is given twice; leave out --command, or use `cs terminal new` for a path',
      );
    const command = options.command ?? (words.length > 1 ? shellJoin(words) : words[0]);
    const tab = await open(undefined, { ...options, command }, self);
    if (!tab || options.json || options.node || !isTerminal(2)) return;
    const name = quote(tab.name);
    note(`\`cs attach ${name}\` goes there${tab.agent ? `, and \`cs ask ${name} 'TEXT'\` asks it` : ''}`);
  });
