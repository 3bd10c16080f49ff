import { exec } from 'node:child_process';
import { pause } from '../../base/system/async.js';

interface Stage {
  signal: AbortSignal;
  confirm(question: string): Promise<boolean>;
  say(line: string): void;
}

/**
 * Plays the directives in a prompt, in this order:
 *   [[sleep MS]]    work in silence
 *   [[fail STATUS]] end in an API error
 *   [[ask WORDS]]   raise a dialog with those words
 *   [[run COMMAND]] ask for permission, then run it
 *   [[do COMMAND]]  run it without asking
 *   [[say TEXT]]    reply TEXT instead of "Reply N."
 */
export async function runTurn(
  prompt: string,
  number: number,
  { signal, confirm, say }: Stage,
): Promise<'done' | 'failed' | 'denied' | 'aborted'> {
  const directive = (name: string) => prompt.match(new RegExp(`\\[\\[${name} (.+?)\\]\\]`, 's'))?.[1];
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
  const command = directive('run') ?? directive('do');
  if (command) await new Promise((resolve) => exec(command, resolve));
  say(`● ${directive('say') ?? `Reply ${number}.`}`);
  return 'done';
}
