import { basename } from 'node:path';
import { isShell, type ProcessInfo, programName } from '../base/system/processes.js';
import { findComposer } from './composer.js';
import type { Profile } from './profile.js';
import type { Screen } from './screen.js';

export interface RunningAgent {
  profile: Profile;
  process: ProcessInfo;
  /** The agent's process, and those that it runs in the foreground. */
  pids: number[];
}

const INTERPRETER = /^(node|nodejs|bun|deno|python[\d.]*)$/;

/** The program, with the script if it is an interpreter: `node /bin/codex` is codex, and `vim claude` is not claude. */
export function programOf(argv: string[]): string[] {
  const script = INTERPRETER.test(programName({ argv }))
    ? argv.slice(1).find((word) => !word.startsWith('-'))
    : undefined;
  return [argv[0] ?? '', ...(script ? [script] : [])];
}

export function recognises(profile: Profile, argv: string[]): boolean {
  if (profile.program?.test(programOf(argv).at(-1) ?? '')) return true;
  // The shell that starts an agent is still there when the agent is gone.
  if (isShell({ argv }) && argv.includes('-c')) return false;
  const words = argv.flatMap((word) => [word, basename(word), basename(word).replace(/\.\w+$/, '')]);
  return profile.match.some((word) => words.includes(word));
}

/** The outermost agent among a pane's foreground processes, however it was started. */
export function identify(foreground: ProcessInfo[], profiles: Profile[]): RunningAgent | undefined {
  for (const [index, process] of foreground.entries()) {
    const asksForHelp = process.argv.at(-1) === '--help';
    const profile = !asksForHelp && profiles.find((candidate) => recognises(candidate, process.argv));
    if (profile) return { profile, process, pids: foreground.slice(index).map(({ pid }) => pid) };
  }
  return undefined;
}

/** Whether a shell command line names an agent anywhere, as `cd app && claude` and `node codex.js` do. */
export function mentionsAgent(command: string, profiles: Profile[]): boolean {
  return command.split(/[\s;&|()'"]+/).some((word) => profiles.some((profile) => recognises(profile, [word])));
}

/** Several agents draw much the same composer, so one whose footer or title names it goes before one that merely fits. */
export function profileByScreen(
  { screen, title }: { screen: Screen; title: string },
  profiles: Profile[],
): Profile | undefined {
  const fitting = profiles.flatMap((profile) => {
    const composer = profile.screen && !profile.stillMs && findComposer(screen, profile.screen);
    return composer ? { profile, isSigned: profile.screen?.signature?.test(`${composer.below}\n${title}`) } : [];
  });
  return (fitting.find(({ isSigned }) => isSigned) ?? fitting.find(({ isSigned }) => isSigned === undefined))?.profile;
}
