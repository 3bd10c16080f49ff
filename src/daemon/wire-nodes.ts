import { nodeHandlers } from '../features/nodes/handlers.js';
import { Links } from '../features/nodes/links.js';
import { Router } from '../features/nodes/router.js';
import { runHostHandlers } from '../features/nodes/run-host.js';
import { nodeRunHandlers } from '../features/nodes/runs.js';
import { GuestActions } from '../features/sharing/actions.js';
import { Guard } from '../features/sharing/guard.js';
import { Guests } from '../features/sharing/guests.js';
import { shareHandlers } from '../features/sharing/handlers.js';
import type { Surveys } from '../features/surveys/surveys.js';
import type { Core } from './core.js';

export function wireNodes(core: Core, surveys: Surveys) {
  const { config, dialogs, dirs, registry, tmux } = core;
  const links = new Links(config);
  const guests = new Guests(dirs.state, registry);
  const actions = new GuestActions(dirs.state);
  return {
    router: new Router({ links, registry, config, hasSurvey: (id) => surveys.get(id) !== undefined }),
    guard: new Guard({ guests, actions, registry, surveys, dialogs, receipts: core.receipts }),
    handlers: {
      ...nodeHandlers(links, config, registry),
      ...nodeRunHandlers(links, core),
      ...runHostHandlers(core),
      ...shareHandlers({ ...core, guests, actions, tmuxSocket: tmux.socket }),
    },
  };
}
