import type { Form } from '../task.js';

export const instructionFor = (form: Form): string =>
  'choices' in form
    ? `End with a final reply that is exactly one of these, and nothing else: ${form.choices.join(' | ')}`
    : `End with a final reply that is one JSON value, valid under this JSON Schema, and nothing else: ${form.schema}`;
