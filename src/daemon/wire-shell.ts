import type { Handlers } from '../protocol/handlers.js';
import type { shellMethods } from '../protocol/methods/shell.js';
import type { Core } from './core.js';

export function wireShell(_core: Core): Handlers<typeof shellMethods> {
  return {};
}
