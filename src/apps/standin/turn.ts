import { exec } from 'node:child_process';
import { pause } from '../../base/system/async.js';

interface Stage {
  signal: AbortSignal;
  confirm(question: string): Promise<boolean>;
  say(line: string): void;
  /** Run in a turn whose prompt has no command. */
  habit?: string;
  /** Replied in a turn whose prompt has no `say`. */
  says?: string;
}

export const directiveIn = (prompt: string, name: string): string | undefined =>
  prompt.match(new RegExp(`\\[\\[${name} (.+?)\\]\\]`, 's'))?.[1];

/**
 * Plays the directives in a prompt, in this order:
 *   [[sleep MS]]    work in silence
 *   [[fail STATUS]] end in an API error
 *   [[ask WORDS]]   raise a dialog with those words
 *   [[run COMMAND]] ask for permission, then run it
 *   [[do COMMAND]]  run it without asking
 *   [[then COMMAND]] run it in each later turn that has no command
 *   [[say TEXT]]    reply TEXT instead of "Reply N."
 *   [[later TEXT]]  reply TEXT in each later turn that has no `say`
 */
export async function runTurn(
  prompt: string,
  number: number,
  { signal, confirm, say, habit, says }: Stage,
): Promise<'done' | 'failed' | 'denied' | 'aborted'> {
  const directive = (name: string) => directiveIn(prompt, name);
  await pause(Number(directive('sleep') ?? 0), signal);
  if (signal.aborted) return 'aborted';
  if (directive('fail')) {
    say(`✕ API error ${directive('fail')}`);
    return 'failed';
  }
  const question = directive('ask') ?? (directive('run') && `May I run ${directive('run')}?`);
  if (question && !(await confirm(question))) {
    say('■ Interrupted');
    return 'denied';
  }
  const command = directive('run') ?? directive('do') ?? habit;
  if (command) await new Promise((resolve) => exec(command, { signal }, resolve));
  if (signal.aborted) return 'aborted';
  say(`● ${directive('say') ?? says ?? `Reply ${number}.`}`);
  return 'done';
}
