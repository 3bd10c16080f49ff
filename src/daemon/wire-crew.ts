import type { Handlers } from '../protocol/handlers.js';
import type { crewMethods } from '../protocol/methods/crew.js';
import type { Core } from './core.js';

export function wireCrew(_core: Core): Handlers<typeof crewMethods> {
  return {};
}
