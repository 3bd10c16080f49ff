import type { Register } from './support/command.js';

export const overviewCommands: { top: Register[]; terminal: Register[] } = { top: [], terminal: [] };
