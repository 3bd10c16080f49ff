// Validates a request's task options, and converts them to their stored form.

import type { Address } from '../../core/messages/message.js';
import { callerTab, selectTab } from '../../core/tabs/select.js';
import { CsError } from '../../protocol/errors.js';
import type { Terms } from '../../protocol/methods/tasks.js';
import { isSameChoice } from '../tasks/forms/choice.js';
import { type Form, type TaskRequest, timedCheck } from '../tasks/task.js';
import { addressOf, type Sender } from './destination.js';
import type { Receipts } from './receipts.js';
import type { WorkServices } from './services.js';

async function formOf({ choices, schema }: Terms): Promise<Form | undefined> {
  if (choices && schema !== undefined) throw new CsError('usage', 'a reply has choices or a schema; give only one');
  const twice = choices?.find((choice, at) => choices.slice(0, at).some((earlier) => isSameChoice(choice, earlier)));
  if (twice)
    throw new CsError('usage', `the choice "${twice}" cannot be told from an earlier one; give each its own words`);
  if (schema === undefined) return choices && { choices };
  const { validatorOf, compact } = await import('../tasks/forms/main.js');
  validatorOf(schema);
  return { schema: compact(schema) };
}

function replyToOf({ replyTo, forward }: Terms, call: Sender, { registry }: WorkServices): Address | undefined {
  if (replyTo) return addressOf(selectTab(registry, call, replyTo));
  if (!forward) return undefined;
  const own = callerTab(registry, call);
  if (own) return addressOf(own);
  throw new CsError(
    'failed',
    'a reply can be forwarded only to a tab on the same machine, and you are in none; wait for it instead',
  );
}

export type SharedTerms = Pick<TaskRequest, 'form' | 'tries' | 'replyTo' | 'timeLimitMs'>;

/** The terms that all messages of a request share. */
export async function sharedTermsOf(terms: Terms, call: Sender, services: WorkServices): Promise<SharedTerms> {
  return {
    form: await formOf(terms),
    tries: terms.tries,
    timeLimitMs: terms.timeLimitMs,
    replyTo: replyToOf(terms, call, services),
  };
}

export const checkOf = (command: string | undefined, terms: Terms): TaskRequest['check'] =>
  command === undefined ? undefined : timedCheck(command, terms);

/** The id of the message with that id, or with that key in the tab or pool `home`. */
export function dependencyNamed(name: string, home: string, call: Sender, receipts: Receipts): string {
  const needed = receipts.byKey(home, name) ?? receipts.get(name);
  if (needed && call.canSee(needed.tabId)) return needed.id;
  throw new CsError('usage', `it comes after "${name}", which is no message's key or id; correct that`);
}

/** Whether the request needs a task, not just a message to one tab. */
export const hasTerms = ({ pool, after, check, form, branch, replyTo, timeLimitMs }: TaskRequest): boolean =>
  !!(pool || after || check || form || branch || replyTo || timeLimitMs);

export const distinct = (ids: string[]): string[] | undefined => (ids.length > 0 ? [...new Set(ids)] : undefined);
