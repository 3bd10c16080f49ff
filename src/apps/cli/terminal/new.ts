import { InvalidArgumentError } from 'commander';
import type { Client } from '../../../client/client.js';
import { CsError } from '../../../protocol/errors.js';
import type { NewTab } from '../../../protocol/methods/tabs.js';
import type { TabView } from '../../../protocol/views.js';
import {
  type Command,
  clientOf,
  collect,
  leaf,
  type Register,
  type SelectorOptions,
  wholeNumber,
} from '../support/command.js';
import { note } from '../support/output.js';
import { report } from '../support/result.js';

interface Options extends SelectorOptions {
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
    const { tab, notes = [] } = await client.call('tabs.new', { ...request, name });
    tabs.push(tab);
    report(options, { tabs }, tab.name);
    notes.forEach(note);
  }
}

export function assignment(text: string): [string, string] {
  const equals = text.indexOf('=');
  if (equals < 1) throw new CsError('usage', `--env takes NAME=VALUE, not "${text}"`);
  return [text.slice(0, equals), text.slice(equals + 1)];
}

export const newTab: Register = (parent) =>
  leaf(parent, 'new [path]', {
    summary: 'Open a tab, and print its name',
    details: "It starts at path, or at the workspace's root, with the caller's environment.",
    examples: [
      'cs t n --tab-name=@@Worker --command claude',
      "cs t n docs -t @@Writer --preset reviewer --prompt 'check the links'",
      'cs t n -t w --count 3 -g crew --command claude --worktree --restart',
    ],
    remote: true,
  })
    .option('-t, --tab-name <name>', 'its name (default: after its command)')
    .option('-g, --tab-group <group>', 'its group (default: "default")')
    .option('--command <line>', 'a shell command line to run (default: your shell)')
    .option('--preset <name>', 'a preset from the config')
    .option('--env <name=value>', 'set a variable; may be repeated', collect)
    .option('--prompt <text>', 'queue a first message')
    .option('--worktree', 'give it a git worktree and branch, which are never removed while they hold work')
    .option('--restart', 'relaunch it when it dies, in its conversation and with its queue')
    .option('--count <count>', 'open that many, named <name>-1, <name>-2 and so on', count)
    .option('--focus', 'make it the current window')
    .action(async (path: string | undefined, options: Options, command: Command) => {
      const { tabName, tabGroup, preset, prompt, worktree, restart, focus } = options;
      const env = Object.fromEntries((options.env ?? []).map(assignment));
      const callerEnv = process.env as Record<string, string>;
      const request = {
        path,
        name: tabName,
        group: tabGroup,
        command: options.command,
        preset,
        env,
        callerEnv,
        prompt,
        worktree,
        restart,
        focus,
      };
      if (options.count) return openSeveral(clientOf(command), request, options);
      const { tab, notes = [] } = await clientOf(command).call('tabs.new', request);
      report(options, tab, tab.name);
      notes.forEach(note);
    });
