import { link, node } from './node.js';
import { share } from './share.js';
import type { Register } from './support/command.js';

export const nodeCommands: { top: Register[]; terminal: Register[] } = { top: [node, share, link], terminal: [] };
