import type { Handlers } from '../protocol/handlers.js';
import type { teamMethods } from '../protocol/methods/team.js';
import type { Core } from './core.js';

export function wireTeam(_core: Core): Handlers<typeof teamMethods> {
  return {};
}
