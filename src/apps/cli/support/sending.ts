import { InvalidArgumentError } from 'commander';
import type { Client } from '../../../client/client.js';
import { awaitReceipts, replyWarning, shortfall, type Waited } from '../../../client/receipts.js';
import { fromWireError } from '../../../protocol/errors.js';
import { HOLDS } from '../../../protocol/holds.js';
import type { Selector } from '../../../protocol/methods/define.js';
import type { Content, Send, Sent } from '../../../protocol/methods/queue.js';
import type { Terms } from '../../../protocol/methods/tasks.js';
import { type MessageView, recipientOf } from '../../../protocol/views.js';
import {
  type BlockingOptions,
  type Command,
  type CommonOptions,
  duration,
  giveUpSignal,
  withBlocking,
} from './command.js';
import { answerWithinMs } from './deadline.js';
import { tellOfWaits } from './long-wait.js';
import { isTerminal, note } from './output.js';
import { failWith, report } from './result.js';
import { timeOf } from './times.js';

export interface MessageOptions extends CommonOptions, BlockingOptions {
  from?: string;
  wait?: boolean;
  now?: boolean;
  ttl?: number;
  coalesce?: boolean;
  dedupeKey?: string;
  persist?: boolean;
  fresh?: boolean;
  in?: number;
  at?: number;
}

function nonEmpty(key: string): string {
  if (key) return key;
  throw new InvalidArgumentError('A key cannot be empty.');
}

export function withMessageFlags(command: Command, timingGroup?: string): Command {
  command.option('--from <name>', 'the sender (default: the calling tab, else the login name)');
  if (timingGroup) command.optionsGroup(timingGroup);
  return withBlocking(
    command
      .option('--now', 'go first, and past the holds busy and starting')
      .option('--ttl <duration>', 'expire if not delivered in time', duration)
      .option('--coalesce', 'queue nothing if the same text is already waiting')
      .option('--dedupe-key <key>', 'queue nothing new if a message with this key has a receipt', nonEmpty),
  );
}

export const WAIT_FLAG = ['--wait', 'block until delivered (exit 1 if it is not)'] as const;

export function noteHold(message: MessageView): void {
  const { hold, behind, resumes_at } = message;
  if (!hold || hold === 'pool') return;
  const whom = recipientOf(message);
  const { cause, release, needsPerson } = HOLDS[hold];
  if (resumes_at && needsPerson === 'never') note(`queued for ${whom}, held (${hold}) until ${timeOf(resumes_at)}`);
  else if (hold === 'paused' || hold === 'rate-limit') note(`queued for ${whom}, held (${hold}): ${cause}; ${release}`);
  else if (needsPerson !== 'always') note(`queued for ${whom}, held (${hold}): ${cause}`);
  else if (!behind) note(`queued for ${whom}, held (${hold}): ${cause}; ${release}`);
  else
    note(
      `queued for ${whom} behind ${behind}, which is held (${hold}): ${cause}; \`cs explain\` says what releases it, and \`cs queue cancel ${behind}\` takes it back`,
    );
}

export function sendOptionsOf(options: MessageOptions) {
  const { from, now, ttl: ttlMs, coalesce, dedupeKey, persist, fresh, in: delayMs, at: notBefore } = options;
  return {
    from,
    now,
    ttlMs,
    coalesce,
    dedupeKey,
    persist,
    fresh,
    delayMs,
    notBefore,
    answerWithinMs: answerWithinMs(),
  };
}

export async function queue(
  client: Client,
  request: Pick<Send, 'selector' | 'content' | 'awaits' | 'asks'> & Terms,
  options: MessageOptions,
): Promise<Sent> {
  const sent = await client.call('queue.send', { ...request, ...sendOptionsOf(options) });
  if (sent.skipped.length > 0) note(`skipped, as no agent runs there: ${sent.skipped.join(', ')}`);
  for (const warning of sent.warnings) note(`warning: ${warning}`);
  report(options, { messages: sent.messages }, []);
  failWith(sent.refused.map(fromWireError));
  return sent;
}

/** What `write` and `poke` share: queue, print the ids, and with `--wait` see them delivered. */
export async function sendAndReport(
  client: Client,
  selector: Selector,
  content: Content,
  options: MessageOptions,
  terms?: Terms,
): Promise<void> {
  const { messages } = await queue(client, { ...terms, selector, content, awaits: options.wait }, options);
  const ids = messages.map(({ id }) => id);
  messages.forEach(noteHold);
  report(options, { messages }, ids);
  if (options.wait) {
    const signal = giveUpSignal(options, `the message stays queued, and \`cs queue cancel ${ids[0]}\` takes it back`);
    await waitAndReport(client, ids, options, { until: 'delivery', signal });
  } else {
    // A repeated --dedupe-key finds a message whose fate is already known.
    failWith(messages.filter(({ state }) => state !== 'queued').map((message) => shortfall(message, 'delivery')));
  }
}

/** Waits, keeps the receipts for `--json`, and fails for each that fell short. */
export async function waitAndReport(
  client: Client,
  ids: string[],
  options: CommonOptions & BlockingOptions,
  waiting: Parameters<typeof awaitReceipts>[2],
): Promise<Waited> {
  const stopTelling = isTerminal(2) ? tellOfWaits(client, ids) : undefined;
  const waited = await awaitReceipts(client, ids, { ...waiting, maxHoldMs: options.maxHold }).finally(stopTelling);
  const { messages, error } = waited;
  if (messages.length > 0) report(options, { messages }, []);
  failWith(error ? [error] : messages.map((message) => shortfall(message, waiting.until)));
  if (waiting.until === 'reply' && !error) for (const message of messages) noteDoubt(message);
  return waited;
}

function noteDoubt(message: MessageView): void {
  const doubt = replyWarning(message);
  if (doubt) note(doubt);
}
