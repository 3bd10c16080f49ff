import { inbox } from './inbox.js';
import { init } from './init.js';
import { prompt } from './prompt.js';
import type { Register } from './support/command.js';
import { survey } from './terminal/survey.js';

export const peopleCommands: { top: Register[]; terminal: Register[] } = {
  top: [prompt, inbox, init],
  terminal: [survey],
};
