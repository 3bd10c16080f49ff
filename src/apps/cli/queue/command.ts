import { type MessageView, poolLabel } from '../../../protocol/views.js';
import { type Command, type CommonOptions, clientOf, group, leaf, type Register } from '../support/command.js';
import { harmless, table } from '../support/output.js';
import { report } from '../support/result.js';
import { changeQueue } from './changes.js';
import { editMessage } from './edit.js';
import { listQueue, stateOf } from './list.js';
import { waitForQueue } from './wait.js';

function describe(message: MessageView): string[] {
  const { id, tab, from, queued_at, delivered_at, finished_at, seen_by_model, usage, text, reply } = message;
  const facts = Object.entries({
    id,
    tab: tab ?? poolLabel(message.group),
    from,
    state: stateOf(message),
    ...(message.detail && { detail: message.detail }),
    ...(message.after.length > 0 && { after: message.after.join(', ') }),
    ...(message.branch && { branch: message.branch }),
    ...(message.value_text && { value: message.value_text }),
    queued: queued_at,
    delivered: delivered_at ?? '-',
    finished: finished_at ?? '-',
    ...(message.resumes_at && { resumes: message.resumes_at }),
    ...(message.turns > 1 && { turns: String(message.turns) }),
    'seen by model': typeof seen_by_model === 'boolean' ? (seen_by_model ? 'yes' : 'no') : 'unknown',
    tokens: usage ? `${usage.input} in, ${usage.output} out` : '-',
  });
  const { check } = message;
  return [
    table(facts),
    '',
    harmless(text),
    ...(reply === null ? [] : ['', 'Reply:', harmless(reply)]),
    ...(check ? ['', `Check (exit ${check.exit_code}):`, harmless(check.output)] : []),
  ];
}

export const queue: Register = (parent) => {
  const queue = group(parent, 'queue', {
    summary: 'See and change what is waiting, and see what became of a message',
    remote: true,
  });

  listQueue(queue);

  leaf(queue, 'show <id>', { summary: "Show a message's receipt, text and reply", remote: true }).action(
    async (id: string, options: CommonOptions, command: Command) => {
      const message = await clientOf(command).call('queue.show', { id });
      report(options, message, describe(message));
    },
  );

  waitForQueue(queue);
  editMessage(queue);
  changeQueue(queue);
};
