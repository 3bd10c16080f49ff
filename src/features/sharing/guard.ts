import { createHash } from 'node:crypto';
import { stoppable } from '../../base/system/stoppable.js';
import type { Dialogs } from '../../core/tabs/dialog.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import { type Asker, selectTabs, visibleTabs } from '../../core/tabs/select.js';
import { CsError } from '../../protocol/errors.js';
import type { GuestLogin } from '../../protocol/frames.js';
import type { Call } from '../../protocol/handlers.js';
import type { MethodName, Params, Result } from '../../protocol/methods/index.js';
import type { Receipts } from '../../work/queue/receipts.js';
import type { Surveys } from '../surveys/surveys.js';
import type { GuestActions } from './actions.js';
import type { Guests } from './guests.js';
import { type GuestRule, type Reach, RULES } from './rules.js';

interface Services {
  guests: Guests;
  actions: GuestActions;
  registry: TabRegistry;
  receipts: Receipts;
  surveys: Surveys;
  dialogs: Dialogs;
}

const onlyOwner = (what: string) => new CsError('forbidden', `a guest may not ${what}; ask the machine's owner`);

const digest = (...parts: unknown[]) => createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 32);

/** The one place where a guest's request is allowed or refused. */
export class Guard {
  constructor(private readonly services: Services) {}

  /** Throws unless this is a guest, and the method has a rule for guests. */
  admit(login: GuestLogin, method: MethodName): GuestRule {
    if (!this.services.guests.knows(login))
      throw new CsError('forbidden', 'its owner has no guest with your key; ask them to run `cs share guest`');
    const rule = RULES[method];
    if (typeof rule !== 'object') throw onlyOwner(`do that (${method})`);
    return rule as GuestRule;
  }

  async run(
    login: GuestLogin,
    { method, params }: { method: MethodName; params: Params<MethodName> },
    outer: Call<unknown>,
    handle: (call: Call<unknown>) => Promise<unknown>,
  ): Promise<unknown> {
    const { guests, actions, registry } = this.services;
    const rule = this.admit(login, method);
    const reserved = rule.ownerOnly?.(params);
    if (reserved) throw onlyOwner(reserved);

    const accessTo = (tabId: string) => guests.accessTo(login, tabId);
    const allows = (tabId: string) => accessTo(tabId) === 'edit' || accessTo(tabId) === rule.needs;
    const nameOf = (tabId: string) => registry.get(tabId)?.name ?? tabId;
    const asker = { caller: outer.caller, canSee: (tabId: string) => accessTo(tabId) !== undefined };
    const reached = rule.reach && this.tabsIn(rule.reach(params), asker);
    const viewOnly = reached?.find((tabId) => !allows(tabId));
    if (viewOnly)
      throw new CsError('forbidden', `you may only view "${nameOf(viewOnly)}"; ask its owner for edit access`);

    // Scopes the id, so that a guest's request cannot pass for a resend of another's, or of one to another tab.
    const id = digest(login.name, outer.id, method, 'name' in params && reached);
    if (rule.needs === 'edit' && reached?.length) {
      const once =
        'stream' in params && typeof params.stream === 'string' ? digest(login.name, params.stream, reached) : id;
      actions.record(once, { guest: login.name, method, tabs: reached.map(nameOf) });
    }

    const canSee = (tabId: string) => allows(tabId) && (reached?.includes(tabId) ?? true);
    const { call, stop } = stoppable({ ...outer, id, guest: login.name, canSee });
    const unsubscribe = guests.changed.on((name) => {
      if (name !== login.name) return;
      const lost = reached?.find((tabId) => !allows(tabId));
      if (lost) stop.abort(new CsError('forbidden', `your access to "${nameOf(lost)}" was revoked; ask its owner`));
      else if (rule.watches) stop.abort(new CsError('restarting', 'your grants have changed; run the command again'));
    });
    try {
      const result = (await handle(call)) as Result<MethodName>;
      call.signal.throwIfAborted();
      return rule.shown ? rule.shown(result, accessTo) : result;
    } finally {
      unsubscribe();
    }
  }

  /** A message, survey or dialog that is not shared is left out, so that its handler answers as for one that does not exist. */
  private tabsIn(reach: Reach, asker: Asker): string[] {
    const { registry, receipts, surveys, dialogs } = this.services;
    if (Array.isArray(reach)) return [...new Set(reach.flatMap((part) => this.tabsIn(part, asker)))];
    if ('selector' in reach) return selectTabs(registry, asker, reach.selector).map(({ id }) => id);
    if ('dialog' in reach)
      return visibleTabs(registry, asker).flatMap((tab) => (dialogs.isIn(tab, reach.dialog) ? tab.id : []));
    const ids =
      'survey' in reach ? [surveys.get(reach.survey)?.tabs[0].id] : reach.messages.map((id) => receipts.get(id)?.tabId);
    return ids.filter((id): id is string => id !== undefined && asker.canSee(id));
  }
}
