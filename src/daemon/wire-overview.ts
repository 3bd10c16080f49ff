import type { Handlers } from '../protocol/handlers.js';
import type { overviewMethods } from '../protocol/methods/overview.js';
import type { Core } from './core.js';

export function wireOverview(_core: Core): Handlers<typeof overviewMethods> {
  return {};
}
