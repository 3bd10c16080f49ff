import { basename } from 'node:path';
import { join as shellJoin, split } from 'shlex';
import { recognises } from '../agents/identify.js';
import type { Profile } from '../agents/profile.js';
import { orUndefined } from '../system/files.js';

/** Assignments, `exec` or `env`, then the program: all that can be read from a shell line without running it. */
const WORD = String.raw`(?:[^\s'";&|<>()\\]|\\.|'[^']*'|"[^"]*")`;
const HEAD = new RegExp(String.raw`^\s*(?:(?:\w+=${WORD}*|exec|env)\s+)*(${WORD}+)`);

export function profileStartedBy(command: string, profiles: Profile[]): Profile | undefined {
  const program = orUndefined(() => split(command.match(HEAD)?.[1] ?? ''));
  return program?.length ? profiles.find((profile) => recognises(profile, program)) : undefined;
}

/** Puts `args` straight after the program, where they cannot be taken for a part of what follows. */
export function withArguments(command: string, args: string[]): string {
  return args.length === 0 ? command : command.replace(HEAD, (head) => `${head} ${shellJoin(args)}`);
}

/** The shell, when the command is nothing but its name. */
export function bareShell(command: string): string | undefined {
  const word = command.trim();
  return /^[\w./+-]+$/.test(word) && /^(bash|zsh|fish|sh|dash)$/.test(basename(word)) ? word : undefined;
}
