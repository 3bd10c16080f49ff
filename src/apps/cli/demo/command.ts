import { leaf, type Register } from '../support/command.js';

export const demo: Register = (parent) =>
  leaf(parent, 'demo', {
    summary: 'Watch stand-in agents work through a checklist and pass messages, on a private tmux server',
    silent: true,
  }).action(async () => (await import('./main.js')).runDemo());
