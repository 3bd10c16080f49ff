import * as z from 'zod';
import { awaitReceipts, replyWarning, shortfall, withdraw } from '../../../client/receipts.js';
import { CsError, isCsError } from '../../../protocol/errors.js';
import { HOLDS } from '../../../protocol/holds.js';
import { messageText, name } from '../../../protocol/methods/define.js';
import { turnCount } from '../../../protocol/methods/history.js';
import type { Send } from '../../../protocol/methods/queue.js';
import { terms } from '../../../protocol/methods/tasks.js';
import { LOCAL, type MessageView } from '../../../protocol/views.js';
import { type Context, handleOf, type Resume, type Tool, tabId, timeoutMs, tool, UNTRUSTED } from '../tool.js';
import { onNode, subshellNamed } from './subshells.js';

/** A free tab takes a message well within this, and then the caller's next step sees its effect. */
const DELIVERY_WAIT_MS = 2000;

interface Queued {
  message: MessageView;
  nodeId: string;
}

async function queue(id: string, request: Omit<Send, 'selector'>, context: Context): Promise<Queued> {
  const { id: name, nodeId } = await subshellNamed(id, context);
  const [message] = (await context.client.call('queue.send', { selector: { name }, ...request })).messages;
  if (message) return { message, nodeId };
  throw new CsError('failed', `nothing was queued for "${id}"; try again`);
}

async function queueInPool(group: string, request: Omit<Send, 'selector'>, { client }: Context): Promise<Queued> {
  const [message] = (await client.call('queue.send', { selector: { group }, any: true, ...request })).messages;
  if (message) return { message, nodeId: LOCAL };
  throw new CsError('failed', `nothing was queued for "${group}"; try again`);
}

const progressOf = ({ id, state, hold }: MessageView) => ({
  messageId: id,
  state,
  hold,
  ...(hold && { note: `It stays queued, so do not send it again: ${HOLDS[hold].cause}.` }),
});

/** Waits `ms` at most. Running out of time is no error here, and takes nothing back. */
async function waitFor(
  id: string,
  nodeId: string,
  until: 'delivery' | 'reply',
  ms: number,
  context: Context,
  withdraws = false,
) {
  const late = AbortSignal.timeout(ms);
  const { messages, error } = await awaitReceipts(context.client, [id], {
    ...onNode(nodeId),
    until,
    leavesAtLimit: withdraws,
    signal: AbortSignal.any([context.signal, late]),
    withdrawAfter: (cause) => withdraws && (context.signal.aborted || isCsError(cause, 'failed')),
  });
  const [message] = messages;
  if (message) return { message, error: error === late.reason ? undefined : error };
  throw error;
}

async function receipt({ message, nodeId }: Queued, context: Context): Promise<unknown> {
  if (message.hold) return { ok: true, ...progressOf(message) };
  // A wait that would deadlock is refused, but the message stays queued.
  const { message: now } = await waitFor(message.id, nodeId, 'delivery', DELIVERY_WAIT_MS, context);
  const problem = now.state === 'queued' ? undefined : shortfall(now, 'delivery');
  if (problem) throw problem;
  return { ok: true, ...progressOf(now) };
}

async function awaitReply([nodeId = '', id = '']: string[], ms: number, context: Context, withdraws = false) {
  const { message, error } = await waitFor(id, nodeId, 'reply', ms, context, withdraws);
  if (error) throw error;
  const { state, reply, shared, finished_at } = message;
  if (state === 'answered')
    return {
      status: state,
      ...(message.value_text && { value: message.value }),
      reply,
      messageId: id,
      ...(shared && { shared, note: replyWarning(message) }),
    };
  if (state !== 'queued' && (state !== 'delivered' || finished_at || message.reason)) throw shortfall(message, 'reply');
  return { status: 'timed_out', handle: handleOf('ask', nodeId, id), ...progressOf(message) };
}

export const messageResumes: Record<string, Resume> = { ask: awaitReply };

export const messageTools: Tool[] = [
  tool({
    name: 'send_to_subshell',
    description:
      'Send text to a tab through its queue. An agent gets it as a turn of its own, once it is free, marked with your name. A shell or other program gets it typed, with Enter. `hold` says why it is still waiting.',
    effect: 'destroys',
    input: z.object({
      id: tabId,
      text: messageText,
      submit: z.boolean().default(true).describe('False types exactly these characters, without Enter'),
    }),
    async run({ id, text, submit }, context) {
      const content = submit
        ? ({ as: 'whatever-runs', text, poke: true } as const)
        : ({ as: 'raw', base64: Buffer.from(text).toString('base64') } as const);
      return receipt(await queue(id, { content }, context), context);
    },
  }),
  tool({
    name: 'ask_agent',
    description: `Send prose to the agent in another tab and get its whole reply to it, or with wait false only send it. It is never typed into a shell. ${UNTRUSTED}`,
    effect: 'adds',
    refuses: ['check', 'branch'],
    input: z.object({
      id: tabId.optional(),
      group: name.optional().describe('In place of id: whichever agent of this group is free first takes it'),
      text: messageText,
      wait: z.boolean().optional().describe('False returns once the message is queued. Default: true, unless forward'),
      forward: z
        .boolean()
        .optional()
        .describe('The reply, or why there is none, comes to you as a message of its own. End your turn'),
      after: z
        .union([z.string(), terms.shape.after.unwrap()])
        .optional()
        .describe('The messageIds that must succeed before it starts'),
      choice: z
        .union([terms.shape.choices.unwrap(), z.string()])
        .optional()
        .describe('The reply must be one of these; `value` has it'),
      schema: z
        .union([z.looseObject({}), z.string()])
        .optional()
        .describe('The reply must be valid under this JSON Schema; `value` has it'),
      fresh: z.boolean().optional().describe('The agent starts a new conversation first'),
      now: z.boolean().optional().describe("Go first, and into the agent's turn"),
      timeout_ms: timeoutMs(),
    }),
    async run({ id, group, text, forward, wait = !forward, after, choice, schema, fresh, now, timeout_ms }, context) {
      if ((id === undefined) === (group === undefined))
        throw new CsError('usage', 'name whom to ask: give id or group, and not both');
      const request = {
        content: { as: 'poke', text } as const,
        awaits: wait,
        asks: wait,
        forward,
        fresh,
        now,
        after: after === undefined ? undefined : [after].flat(),
        choices: typeof choice === 'string' ? choice.split(',').map((one) => one.trim()) : choice,
        schema: typeof schema === 'object' ? JSON.stringify(schema) : schema,
      };
      const queued = await (group ? queueInPool(group, request, context) : queue(id ?? '', request, context));
      const { message, nodeId } = queued;
      if (message.hold === 'no-agent') {
        await withdraw(context.client, message.id, onNode(nodeId).node);
        throw new CsError('failed', `"${message.tab}" runs no agent; use exec_in_terminal or send_to_subshell`);
      }
      if (!wait) return receipt(queued, context);
      return awaitReply([nodeId, message.id], timeout_ms, context, true);
    },
  }),
  tool({
    name: 'read_history',
    description: `Read the last turns of the conversation of the agent in a tab, whoever typed them, oldest first. ${UNTRUSTED}`,
    effect: 'reads',
    input: z.object({ id: tabId, limit: turnCount.describe('How many turns') }),
    async run({ id, limit }, { client, signal }) {
      const { turns } = await client.call('history.read', { name: id, count: limit }, { signal });
      return { turns };
    },
  }),
  tool({
    name: 'send_keys',
    description:
      'Press named keys in a tab now, past its queue: C-c to interrupt, or keys that answer a dialog on purpose. For text, use send_to_subshell.',
    effect: 'destroys',
    input: z.object({
      id: tabId,
      keys: z.array(z.string()).min(1).max(1000).describe('Such as C-c, Escape, Enter, Up or y'),
    }),
    run: ({ id, keys }, { client }) =>
      client.call('tabs.keys', { selector: { name: id }, keys }).then(() => ({ ok: true })),
  }),
];
