import type { Register } from './support/command.js';

export const peopleCommands: { top: Register[]; terminal: Register[] } = { top: [], terminal: [] };
