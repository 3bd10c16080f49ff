import { events } from './events.js';
import { restore } from './restore.js';
import type { Register } from './support/command.js';

export const overviewCommands: { top: Register[]; terminal: Register[] } = { top: [events, restore], terminal: [] };
