import type { TabRegistry } from '../../core/tabs/registry.js';
import { selectTabs } from '../../core/tabs/select.js';
import type { Queues } from '../../core/turns/queues.js';
import { CsError } from '../../protocol/errors.js';
import type { Handlers } from '../../protocol/handlers.js';
import type { MethodName } from '../../protocol/methods/index.js';
import type { GuestView, nodeMethods } from '../../protocol/methods/nodes.js';
import { cancel } from '../../work/queue/cancelling.js';
import type { WorkServices } from '../../work/queue/services.js';
import type { GuestActions } from './actions.js';
import type { Guest, Guests } from './guests.js';
import { authorizedKeysLine, parsePublicKey } from './keys.js';

interface Services extends WorkServices {
  guests: Guests;
  actions: GuestActions;
  registry: TabRegistry;
  queues: Queues;
  tmuxSocket: string;
}

type ShareHandlers = Pick<Handlers<typeof nodeMethods>, Extract<MethodName, `share.${string}`>>;

export function shareHandlers(services: Services): ShareHandlers {
  const { guests, actions, registry, queues, receipts, tmuxSocket } = services;

  /** What a guest queued must not be typed after the right to write has gone. */
  function withdrawMessages({ id, grants }: Pick<Guest, 'id' | 'grants'>): void {
    for (const tab of registry.all().filter((one) => grants[one.id] !== 'edit')) {
      const waiting = receipts
        .open(tab.id)
        .filter((one) => one.guest === id && receipts.promptOf(one)?.phase.is === 'waiting');
      for (const message of waiting) cancel(message, services, 'revoked');
      if (waiting.length > 0) queues.workerOf(tab).kick();
    }
  }

  function save(guest: Guest): GuestView {
    guests.save(guest);
    withdrawMessages(guest);
    return guests.view(guest);
  }

  return {
    'share.guest'({ name, key: text }) {
      const key = parsePublicKey(text);
      const line = authorizedKeysLine(name, key, tmuxSocket);
      const others = guests.all().filter(({ id }) => id !== name);
      const holder = others.find(({ keys }) => keys.includes(key.fingerprint));
      if (holder)
        throw new CsError(
          'failed',
          `guest "${holder.id}" has that key, and sshd could not tell the two apart; use another`,
        );
      // Names that differ only in case would share one file on macOS.
      const twin = others.find(({ id }) => id.toLowerCase() === name.toLowerCase());
      if (twin) throw new CsError('failed', `there is a guest "${twin.id}"; use that spelling, or another name`);
      const guest = guests.all().find(({ id }) => id === name) ?? { id: name, keys: [], grants: {} };
      return { line, guest: save({ ...guest, keys: [...new Set([...guest.keys, key.fingerprint])] }) };
    },

    'share.grant'({ name, selector, access }, call) {
      const guest = guests.named(name);
      const granted = selectTabs(registry, call, selector).map(({ id }) => [id, access]);
      return save({ ...guest, grants: { ...guest.grants, ...Object.fromEntries(granted) } });
    },

    'share.revoke'({ name, selector }, call) {
      const guest = guests.named(name);
      const tabs = selector.name || selector.group ? selectTabs(registry, call, selector) : undefined;
      const kept = Object.entries(guest.grants).filter(([tabId]) => tabs?.every(({ id }) => id !== tabId));
      return save({ ...guest, grants: Object.fromEntries(kept) });
    },

    'share.remove'({ name }, { resent }) {
      if (!resent) guests.named(name);
      guests.remove(name);
      withdrawMessages({ id: name, grants: {} });
      return { name };
    },

    'share.list': () => guests.all().map((guest) => guests.view(guest)),

    'share.log': () => actions.all(),
  };
}
