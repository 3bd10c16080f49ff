import * as z from 'zod';
import { shortfall, withdraw } from '../../../client/receipts.js';
import { CsError, isCsError } from '../../../protocol/errors.js';
import { messageText } from '../../../protocol/methods/define.js';
import type { Send } from '../../../protocol/methods/queue.js';
import { HOLDS, type MessageView } from '../../../protocol/views.js';
import { type Context, handleOf, type Resume, type Tool, tabId, timeoutMs, tool, UNTRUSTED, within } from '../tool.js';
import { onNode, subshellNamed } from './subshells.js';

/** A free tab takes a message well within this, and then the caller's next step sees its effect. */
const DELIVERY_WAIT_MS = 2000;

interface Queued {
  message: MessageView;
  nodeId: string;
}

async function queue(id: string, request: Pick<Send, 'content' | 'awaits'>, context: Context): Promise<Queued> {
  const { id: name, nodeId } = await subshellNamed(id, context);
  const [message] = (await context.client.call('queue.send', { selector: { name }, ...request })).messages;
  if (message) return { message, nodeId };
  throw new CsError('failed', `nothing was queued for "${id}"; try again`);
}

const standing = ({ id, state, hold }: MessageView) => ({
  messageId: id,
  state,
  hold,
  ...(hold && { note: `It stays queued, so do not send it again: ${HOLDS[hold].cause}.` }),
});

async function receipt({ message, nodeId }: Queued, context: Context): Promise<unknown> {
  const { client } = context;
  if (message.hold) return { ok: true, ...standing(message) };
  await within(DELIVERY_WAIT_MS, context, (signal) =>
    client.call('queue.wait', { ids: [message.id], until: 'delivery' }, { ...onNode(nodeId), signal }),
  ).catch(() => {
    // A wait that would close a circle is refused, and the message is queued all the same.
  });
  const now = await client.call('queue.show', { id: message.id }, onNode(nodeId));
  const problem = now.state === 'queued' ? undefined : shortfall(now, 'delivery');
  if (problem) throw problem;
  return { ok: true, ...standing(now) };
}

const awaitReply: Resume = async ([nodeId = '', id = ''], ms, context) => {
  const { client } = context;
  const where = onNode(nodeId);
  await within(ms, context, (signal) =>
    client.call('queue.wait', { ids: [id], until: 'reply' }, { ...where, signal }),
  ).then(async (finished) => {
    const problem = finished?.messages[0] && shortfall(finished.messages[0], 'reply');
    if (problem) throw problem;
  });
  const message = await client.call('queue.show', { id }, where);
  if (message.state === 'answered') return { status: 'answered', reply: message.reply, messageId: id };
  return { status: 'timed_out', handle: handleOf('ask', nodeId, id), ...standing(message) };
};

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
    input: z.object({
      id: tabId,
      text: messageText,
      wait: z.boolean().default(true).describe('False returns once the message is queued'),
      timeout_ms: timeoutMs(),
    }),
    async run({ id, text, wait, timeout_ms }, context) {
      const queued = await queue(id, { content: { as: 'poke', text }, awaits: wait }, context);
      const { message, nodeId } = queued;
      const takeBack = () => withdraw(context.client, [message.id], onNode(nodeId).node);
      if (message.hold === 'no-agent') {
        await takeBack();
        throw new CsError('failed', `"${message.tab}" runs no agent; use exec_in_terminal or send_to_subshell`);
      }
      if (!wait) return receipt(queued, context);
      return awaitReply([nodeId, message.id], timeout_ms, context).catch(async (error) => {
        if (context.signal.aborted || isCsError(error, 'failed')) await takeBack().catch(() => {});
        throw error;
      });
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
