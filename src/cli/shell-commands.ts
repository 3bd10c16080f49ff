import { mcp } from './mcp.js';
import type { Register } from './support/command.js';

export const shellCommands: { top: Register[]; terminal: Register[] } = { top: [mcp], terminal: [] };
