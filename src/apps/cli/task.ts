import { quote } from 'shlex';
import { shortfall } from '../../client/receipts.js';
import { MAX_MESSAGE_BYTES } from '../../protocol/limits.js';
import { type Command, type CommonOptions, clientOf, group, leaf, type Register } from './support/command.js';
import { readTextFile } from './support/input.js';
import { isTerminal, note } from './support/output.js';
import { fail, report } from './support/result.js';

export const task: Register = (parent) => {
  const task = group(parent, 'task', {
    summary: 'Answer a task, overrule its flags, or give it up',
    details: "An id is a message's id, a key or a branch's name.",
    remote: true,
  });

  leaf(task, 'reply <id> <text...>', {
    summary: "Answer a task's question, or ask for changes",
    details: 'It goes on from its work, and is checked again. A text of - is read from standard input.',
    examples: ["cs task reply night-2 'Use SQLite.'"],
    remote: true,
  }).action(async (name: string, words: string[], options: CommonOptions, command: Command) => {
    const text = words.join(' ') === '-' ? await readTextFile('-', MAX_MESSAGE_BYTES, 'shorten it') : words.join(' ');
    const receipt = await clientOf(command).call('tasks.reply', { name, text });
    report(options, receipt, receipt.id);
    if (isTerminal(1)) note('the task goes on; `cs report` shows how it ends');
  });

  leaf(task, 'accept <id>', {
    summary: 'Overrule flagged, no-change or review',
    details: 'It waits for the check, which must still pass.',
    remote: true,
  }).action(async (name: string, options: CommonOptions, command: Command) => {
    const receipt = await clientOf(command).call('tasks.accept', {
      name,
      callerEnv: process.env as Record<string, string>,
    });
    const error = shortfall(receipt, 'reply');
    report(options, receipt, error ? [] : receipt.id);
    if (error) fail(error);
  });

  leaf(task, 'drop <id>', {
    summary: 'Give it up, keeping its branch',
    details: "A run's task that has landed is taken out of the run's branch, which is checked again.",
    remote: true,
  }).action(async (name: string, options: CommonOptions, command: Command) => {
    const receipt = await clientOf(command).call('tasks.drop', { name });
    report(options, receipt, receipt.id);
    if (receipt.detail?.includes('taken out')) note(receipt.detail);
    const { node } = command.optsWithGlobals();
    if (receipt.branch && receipt.turns > 0 && node) note(`its work stays on ${receipt.branch}, on that node`);
    else if (receipt.branch && receipt.turns > 0)
      note(`its work stays on ${receipt.branch}; \`cs branch remove --force ${quote(receipt.branch)}\` deletes that`);
    if (node)
      note(
        "if it had landed on a run's branch, the copy on this machine still has it; `cs run` again before you merge",
      );
  });
};
