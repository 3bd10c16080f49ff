import type { Handlers } from '../protocol/handlers.js';
import type { overviewMethods } from '../protocol/methods/overview.js';
import { restoreHandlers } from '../restore/handlers.js';
import type { Core } from './core.js';

export function wireOverview(core: Core): Handlers<typeof overviewMethods> {
  return restoreHandlers(core);
}
