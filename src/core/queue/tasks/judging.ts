// Whether a reply passes its form and its check, and what the agent is told if not.
import type { Ran } from '../../../base/system/bounded-run.js';
import { bodyOf } from '../body.js';
import type { Form, Message } from '../message.js';
import type { MessageEvent } from '../message-events.js';
import { instructionFor } from './form-wording.js';
import { choiceIn } from './forms/choice.js';
import type { Reading } from './forms/main.js';

type Judgement = MessageEvent & { type: 'judged' };

async function readForm(reply: string, form: Form): Promise<Reading> {
  if ('schema' in form) return (await import('./forms/main.js')).valueIn(reply, form.schema);
  const value = choiceIn(reply, form.choices);
  return value === undefined ? { problem: 'it is not plainly one of the choices' } : { value };
}

const fromCs = (...paragraphs: string[]) => bodyOf('poke', paragraphs.filter(Boolean).join('\n\n'), 'cs');

/** The check goes first, since a turn that mends the work brings a new reply. */
export async function judge(
  message: Message,
  reply: string,
  runCheck: (check: NonNullable<Message['check']>) => Promise<Ran>,
): Promise<Judgement> {
  const { id, check, form } = message;
  const ran = check && (await runCheck(check));
  const checked = ran && { exit_code: ran.exitCode, output: ran.output };
  const instruction = form ? instructionFor(form) : '';
  if (ran && ran.exitCode !== 0) {
    const says = fromCs(
      `The check of your last task (${id}) exited ${ran.exitCode}. Mend the cause, and end with your final reply to that task.`,
      `The check is: ${check.command}`,
      ran.output && `The end of its output:\n${ran.output}`,
      instruction,
    );
    return { type: 'judged', checked, fault: { reason: 'check', says, detail: `it exited ${ran.exitCode}` } };
  }
  const reading = form && (await readForm(reply, form));
  if (!reading || 'value' in reading) return { type: 'judged', checked, value: reading?.value };
  const says = fromCs(
    `Your reply to the last task (${id}) cannot be used: ${reading.problem}. Do no more work.`,
    instruction,
  );
  return { type: 'judged', checked, fault: { reason: 'bad-reply', says, detail: reading.problem } };
}
