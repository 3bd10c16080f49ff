import type { Command } from 'commander';
import { CsError } from '../../../protocol/errors.js';

/** Abbreviations that keep their meaning when commands are added. */
const PINNED: Record<string, Record<string, string>> = {
  cs: { t: 'terminal', h: 'help', n: 'node', r: 'restore', re: 'restore', s: 'share', pr: 'prompt', pro: 'prompt' },
  queue: { c: 'cancel', r: 'retry', re: 'retry' },
  team: { s: 'stop', st: 'stop' },
  terminal: { n: 'new', w: 'write', l: 'list', r: 'restart' },
};

function commandFor(word: string, parent: Command): Command | undefined {
  const name = PINNED[parent.name()]?.[word] ?? word;
  const visible = () => parent.createHelp().visibleCommands(parent);
  const exact = (name === 'help' ? visible() : parent.commands).find((command) => command.name() === name);
  if (exact) return exact;
  const fitting = visible().filter((command) => word !== '' && command.name().startsWith(word));
  if (fitting.length <= 1) return fitting[0];
  throw new CsError(
    'usage',
    `"${word}" could mean ${fitting.map((command) => command.name()).join(' or ')}; type more of it`,
  );
}

/** The commands of that name further down, such as `cs terminal close` for `close`. */
export const commandsNamed = (word: string, parent: Command, path = 'cs'): string[] =>
  parent
    .createHelp()
    .visibleCommands(parent)
    .flatMap((command) => {
      const whole = `${path} ${command.name()}`;
      return [...(command.name() === word ? [whole] : []), ...commandsNamed(word, command, whole)];
    });

/** Spells out the command names in `words`, at every level. */
export function expandPrefixes(words: string[], program: Command): string[] {
  const expanded = [...words];
  let parent = program;
  for (let at = 0; at < words.length && parent.commands.length > 0; at++) {
    const word = words[at] ?? '';
    if (word.startsWith('-')) {
      if (parent.options.some((option) => option.required && (option.short === word || option.long === word))) at++;
      continue;
    }
    const command = commandFor(word, parent);
    if (!command) break;
    expanded[at] = command.name();
    parent = command;
  }
  return expanded;
}
