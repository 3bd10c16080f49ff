import type { Register } from './support/command.js';

export const crewCommands: { top: Register[]; terminal: Register[] } = { top: [], terminal: [] };
