import { inbox } from './inbox.js';
import type { Register } from './support/command.js';
import { survey } from './terminal/survey.js';

export const peopleCommands: { top: Register[]; terminal: Register[] } = { top: [inbox], terminal: [survey] };
