import type { Handlers } from '../protocol/handlers.js';
import type { peopleMethods } from '../protocol/methods/people.js';
import type { Core } from './core.js';

export function wirePeople(_core: Core): Handlers<typeof peopleMethods> {
  return {};
}
