import type { Register } from './support/command.js';

export const teamCommands: { top: Register[]; terminal: Register[] } = { top: [], terminal: [] };
