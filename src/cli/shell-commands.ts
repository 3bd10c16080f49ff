import { mcp } from './mcp.js';
import type { Register } from './support/command.js';
import { exec } from './terminal/exec.js';
import { log } from './terminal/log.js';

export const shellCommands: { top: Register[]; terminal: Register[] } = { top: [mcp], terminal: [exec, log] };
