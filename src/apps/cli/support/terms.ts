// The flags that make a message a task.
import { InvalidArgumentError, Option } from 'commander';
import { CsError } from '../../../protocol/errors.js';
import { MAX_SCHEMA_BYTES, MAX_TRIES } from '../../../protocol/limits.js';
import type { Terms } from '../../../protocol/methods/tasks.js';
import { type Command, collect, duration, once, wholeNumber } from './command.js';
import { readTextFile } from './input.js';

export interface TermOptions extends Pick<Terms, 'any' | 'after' | 'check' | 'tries' | 'branch' | 'replyTo'> {
  checkTimeout?: number;
  timeLimit?: number;
  choice?: string[];
  schema?: string;
  each?: string;
}

function choices(text: string): string[] {
  const each = text.split(',').map((choice) => choice.trim());
  if (each.length > 1 && each.every(Boolean)) return each;
  throw new InvalidArgumentError('Give two or more, with commas between.');
}

export function tries(text: string): number {
  const count = wholeNumber(text);
  if (count >= 1 && count <= MAX_TRIES) return count;
  throw new InvalidArgumentError(`Use 1 to ${MAX_TRIES}.`);
}

export const withTermFlags = (command: Command): Command =>
  command
    .option('--any', 'with -g: one message, for whichever agent of the group is free first')
    .option('--after <id>', 'hold it until that message has succeeded; may be repeated', collect)
    .option(
      '--check <command>',
      'run this after the work, and send its output back to the agent if it fails',
      once('Give one command; && joins several.'),
    )
    .option('--check-timeout <duration>', 'stop a check after this long (default: 30m)', duration)
    .addOption(
      new Option('--choice <a,b,...>', 'the reply must be one of these').argParser(choices).conflicts('schema'),
    )
    .option('--schema <file>', 'the reply must be JSON that is valid under this JSON Schema')
    .option('--tries <count>', 'turns in all for a check, a branch, a choice or a schema (default: 3)', tries)
    .option('--time-limit <duration>', 'stop it after it has worked this long (default: 2h with a branch)', duration)
    .option('--branch <name>', 'do the work on the new branch cs/<name>, in a worktree of its own, and commit it')
    .option('--reply-to <name>', 'send the reply, or why there is none, on to that tab', once('Give one tab.'));

export async function termsOf(options: TermOptions): Promise<Terms> {
  const { any, after, check, checkTimeout: checkTimeoutMs, choice, tries, branch, replyTo, each } = options;
  const mayCheck = check !== undefined || each !== undefined;
  if (checkTimeoutMs !== undefined && !mayCheck)
    throw new CsError('usage', '--check-timeout is for a check; add --check');
  if (tries !== undefined && !mayCheck && branch === undefined && !choice && options.schema === undefined)
    throw new CsError(
      'usage',
      '--tries is for --check, --branch, --choice or --schema; add one, or use --persist against errors',
    );
  const schema =
    options.schema === undefined ? undefined : await readTextFile(options.schema, MAX_SCHEMA_BYTES, 'shorten it');
  return {
    any,
    after,
    check,
    checkTimeoutMs,
    choices: choice,
    schema,
    tries,
    branch,
    replyTo,
    timeLimitMs: options.timeLimit,
  };
}
