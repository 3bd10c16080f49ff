import { nodeHandlers } from '../nodes/handlers.js';
import { Links } from '../nodes/links.js';
import { Router } from '../nodes/router.js';
import { GuestActions } from '../sharing/actions.js';
import { Guard } from '../sharing/guard.js';
import { Guests } from '../sharing/guests.js';
import { shareHandlers } from '../sharing/handlers.js';
import type { Core } from './core.js';
import { surveysOf } from './wire-people.js';

export function wireNodes(core: Core) {
  const { config, dirs, registry, queues, tmux } = core;
  const surveys = surveysOf(core);
  const links = new Links(config);
  const guests = new Guests(dirs.state, registry);
  const actions = new GuestActions(dirs.state);
  return {
    router: new Router({ links, registry, config, hasSurvey: (id) => surveys.get(id) !== undefined }),
    guard: new Guard({ guests, actions, registry, surveys, ledger: queues.ledger }),
    handlers: {
      ...nodeHandlers(links, config, registry),
      ...shareHandlers({ guests, actions, registry, queues, tmuxSocket: tmux.socket }),
    },
  };
}
