import { leaf, type Register } from '../support/command.js';

export const demo: Register = (parent) =>
  leaf(parent, 'demo', {
    summary: 'Watch two stand-in agents pass work through the real queue, on a private tmux server',
    silent: true,
  }).action(async () => (await import('./main.js')).runDemo());
