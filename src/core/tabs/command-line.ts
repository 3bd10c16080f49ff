import { basename } from 'node:path';
import { quote } from 'shlex';
import { recognises } from '../../agents/identify.js';
import type { Profile } from '../../agents/profile.js';
import { shellWords } from '../../base/shell-words.js';

/** Assignments, `exec` or `env`, then the program: all that can be read from a shell line without running it. */
const WORD = String.raw`(?:[^\s'";&|<>()\\]|\\.|'[^']*'|"[^"]*")`;
const HEAD = new RegExp(String.raw`^\s*(?:(?:\w+=${WORD}*|exec|env)\s+)*(${WORD}+)`);

export function profileStartedBy(command: string, profiles: Profile[]): Profile | undefined {
  const program = shellWords(command.match(HEAD)?.[1] ?? '');
  return program?.length ? profiles.find((profile) => recognises(profile, program)) : undefined;
}

/** The programs that a shell line names literally, skipping quoted text and words that the shell would expand. */
export const programsOf = (command: string): string[] =>
  command
    .replace(/'[^']*'|"[^"]*"/g, '$')
    .split(/&&|\|\|?|[;\n]/)
    .flatMap((part) => part.match(HEAD)?.[1]?.match(/^[\p{L}\p{N}_./+@-]+$/u) ?? []);

/**
 * Puts `args` straight after the program, where they cannot be taken for a part of what follows. The tab's own shell
 * asks about those in `ifInHelp`, as only it knows which version of the program the command runs.
 */
export function withArguments(command: string, args: string[], ifInHelp: string[] = []): string {
  const word = (head: string, arg: string) =>
    ifInHelp.includes(arg)
      ? `$(${head} --help </dev/null 2>&1 | grep -qFe ${quote(arg)} && printf %s ${quote(arg)})`
      : quote(arg);
  return command.replace(HEAD, (head) => [head, ...args.map((arg) => word(head, arg))].join(' '));
}

/** The tab runs an interactive shell, so any agent in it was started by hand. */
export const isShellTab = ({ command }: { command?: string }): boolean => !command || bareShell(command) !== undefined;

/** The shell, when the command is nothing but its name. */
export function bareShell(command: string): string | undefined {
  const word = command.trim();
  return /^[\w./+-]+$/.test(word) && /^(bash|zsh|fish|sh|dash)$/.test(basename(word)) ? word : undefined;
}

/** The program's own arguments end at the first operator, redirection, comment or line break. */
const ARGUMENT = new RegExp(
  String.raw`(?:[ \t]|\\\n)+(?!#|\d[<>])((?:\$\([^()]*\)|\x60[^\x60]*\x60|${WORD})+)(?![^\s;&|<>])`,
  'gy',
);

function argumentsOf(command: string) {
  const head = command.match(HEAD)?.[0] ?? command;
  const written = [...command.slice(head.length).matchAll(ARGUMENT)].map(([text, word = '']) => ({
    text,
    value: shellWords(word)?.join(' ') ?? word,
  }));
  return { head, written, rest: command.slice(head.length + written.reduce((sum, { text }) => sum + text.length, 0)) };
}

export const argumentValues = (command: string): string[] => argumentsOf(command).written.map(({ value }) => value);

/** Removes the program's arguments that `kept` does not mark. The rest stays exactly as written. */
export function keepArguments(command: string, kept: boolean[]): string {
  const { head, written, rest } = argumentsOf(command);
  return head + written.map(({ text }, index) => (kept[index] ? text : '')).join('') + rest;
}
