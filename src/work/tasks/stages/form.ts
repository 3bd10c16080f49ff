// Reads the reply by the task's `--choice` or `--schema`.
import { choiceIn } from '../forms/choice.js';
import type { Reading } from '../forms/main.js';
import { PASS, type Stage } from '../job.js';
import type { Form } from '../task.js';

async function read(reply: string, form: Form, isLoose = false): Promise<Reading> {
  if (isLoose) return { problem: 'your turn did not end with one whole message' };
  if ('schema' in form) return (await import('../forms/main.js')).valueIn(reply, form.schema);
  const value = choiceIn(reply, form.choices);
  return value === undefined ? { problem: 'it is not plainly one of the choices' } : { value };
}

export const form: Stage = {
  name: 'form',
  appliesTo: (task) => !!task.form,

  async run({ task, services }) {
    const reading = task.form && (await read(services.tasks.reply(task) ?? '', task.form, task.answer?.isLoose));
    if (!reading || 'value' in reading) return { ...PASS, updates: [{ value: reading?.value }] };
    const says = `Your reply to the last task (${task.id}) cannot be used: ${reading.problem}. Do no more work.`;
    return { is: 'send-back', reason: 'bad-reply', detail: reading.problem, says };
  },
};
