import { dash } from './dash.js';
import { events } from './events.js';
import { restore } from './restore.js';
import type { Register } from './support/command.js';

export const overviewCommands: { top: Register[]; terminal: Register[] } = {
  top: [dash, events, restore],
  terminal: [],
};
