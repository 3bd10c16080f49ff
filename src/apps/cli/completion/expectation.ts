// What may come next on a command line, read from the commands themselves so that new ones need nothing here.
import type { Command, Option } from 'commander';
import { expandPrefixes } from '../support/prefixes.js';

export interface Candidate {
  value: string;
  description?: string;
}

export type Names =
  | 'tabs'
  | 'groups'
  | 'presets'
  | 'nodes'
  | 'agents'
  | 'profiles'
  | 'messages'
  | 'dialogs'
  | 'branches'
  | 'runners'
  | 'tasks';
export type Paths = 'files' | 'dirs';

export interface Expectation {
  wants: Candidate[] | Names | Paths;
  /** What the word has before the value: `--flag=`. */
  lead: string;
  /** The flags with a value that are on the line already, by their long names (or `-C`). */
  given: Record<string, string>;
}

const BY_FLAG: Record<string, Names> = {
  '--tab-name': 'tabs',
  '--tab-group': 'groups',
  '--preset': 'presets',
  '--node': 'nodes',
  '--submit': 'agents',
  '--agent': 'runners',
  '--review': 'runners',
  '--reply-to': 'tabs',
  '--after': 'messages',
  '--before': 'messages',
};
const BY_PLACEHOLDER: Record<string, Paths> = { file: 'files', dir: 'dirs', path: 'dirs' };
const BY_ARGUMENT: Record<string, Names> = {
  name: 'tabs',
  names: 'tabs',
  node: 'nodes',
  profile: 'profiles',
  dialog: 'dialogs',
  branch: 'branches',
  branches: 'branches',
};
/** Commands whose first word is a tab's name, unless a flag has named one. */
const TAKE_A_TAB_FIRST = ['poke', 'ask', 'write', 'keys', 'exec', 'survey'];
/** Commands whose `--tab-name` is a new name, so existing names are not offered. */
const NAMING_COMMANDS = ['new', 'adopt', 'open'];

const plain = (values: string[]): Candidate[] => values.map((value) => ({ value }));

const optionNamed = (word: string, command: Command) =>
  command.options.find((option) => option.long === word || option.short === word);

function valuesOfOption(option: Option, command: Command): Expectation['wants'] {
  if (option.argChoices) return plain(option.argChoices);
  if (option.long === '--tab-name' && NAMING_COMMANDS.includes(command.name())) return [];
  return BY_FLAG[option.long ?? ''] ?? BY_PLACEHOLDER[option.flags.match(/<(\w+)/)?.[1] ?? ''] ?? [];
}

function valuesOfArgument(at: number, command: Command, given: Expectation['given']): Expectation['wants'] {
  const last = command.registeredArguments.at(-1);
  const argument = command.registeredArguments[at] ?? (last?.variadic ? last : undefined);
  if (!argument || command.name() === 'add') return [];
  if (argument.argChoices) return plain(argument.argChoices);
  if (TAKE_A_TAB_FIRST.includes(command.name()))
    return at > 0 || '--tab-group' in given || '--tab-name' in given ? [] : 'tabs';
  if (/^ids?$/.test(argument.name()) && command.parent?.name() === 'queue') return 'messages';
  if (argument.name() === 'id' && command.parent?.name() === 'task') return 'tasks';
  return BY_ARGUMENT[argument.name()] ?? BY_PLACEHOLDER[argument.name()] ?? [];
}

function flagsOf(command: Command): Candidate[] {
  const options = command.createHelp().visibleOptions(command);
  return options.map(({ long, short, description }) => ({ value: long ?? short ?? '', description }));
}

function subcommandsOf(command: Command): Candidate[] {
  const visible = command.createHelp().visibleCommands(command);
  return visible.map((one) => ({ value: one.name(), description: one.summary() || one.description() }));
}

/** `before` are the whole words after `cs`, and `current` the one being typed. */
export function expectationAfter(program: Command, before: string[], current: string): Expectation {
  const given: Expectation['given'] = {};
  let command = program;
  let awaiting: Option | undefined;
  let positionals = 0;
  let flagsEnded = false;
  const withValue = (word: string) => (flagsEnded ? null : word.match(/^(--[\w-]+)=(.*)$/s));
  const record = (option: Option | undefined, value: string) => {
    if (option) given[option.long ?? option.short ?? ''] = value;
  };

  for (const word of expandPrefixes(before, program)) {
    const [, flag, value = ''] = withValue(word) ?? [];
    const subcommand = command.commands.find((one) => one.name() === word);
    if (awaiting) {
      record(awaiting, word);
      awaiting = undefined;
    } else if (flag) record(optionNamed(flag, command), value);
    else if (word === '--' && !flagsEnded) flagsEnded = true;
    else if (/^-./.test(word) && !flagsEnded) awaiting = [optionNamed(word, command)].find((one) => one?.required);
    else if (subcommand) command = subcommand;
    else positionals++;
  }

  if (awaiting) return { wants: valuesOfOption(awaiting, command), lead: '', given };
  const [, flag] = withValue(current) ?? [];
  const joined = flag && optionNamed(flag, command);
  if (joined) return { wants: valuesOfOption(joined, command), lead: `${flag}=`, given };
  if (current.startsWith('-') && !flagsEnded) return { wants: flagsOf(command), lead: '', given };
  if (command.commands.length > 0) return { wants: positionals === 0 ? subcommandsOf(command) : [], lead: '', given };
  return { wants: valuesOfArgument(positionals, command, given), lead: '', given };
}
