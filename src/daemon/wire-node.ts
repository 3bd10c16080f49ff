import { nodeHandlers } from '../nodes/handlers.js';
import { Links } from '../nodes/links.js';
import { Router } from '../nodes/router.js';
import { GuestActions } from '../sharing/actions.js';
import { Guard } from '../sharing/guard.js';
import { Guests } from '../sharing/guests.js';
import { shareHandlers } from '../sharing/handlers.js';
import type { Core } from './core.js';

export function wireNodes({ config, dirs, registry, queues, tmux }: Core) {
  const { ledger } = queues;
  const links = new Links(config);
  const guests = new Guests(dirs.state, registry);
  const actions = new GuestActions(dirs.state);
  return {
    router: new Router(links, { registry, ledger, config }),
    guard: new Guard(guests, actions, { registry, ledger }),
    handlers: {
      ...nodeHandlers(links, config),
      ...shareHandlers({ guests, actions, registry, queues, tmuxSocket: tmux.socket }),
    },
  };
}
