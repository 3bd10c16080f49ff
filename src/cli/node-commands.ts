import type { Register } from './support/command.js';

export const nodeCommands: { top: Register[]; terminal: Register[] } = { top: [], terminal: [] };
