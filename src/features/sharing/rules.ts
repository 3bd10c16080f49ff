import type { Selector } from '../../protocol/methods/define.js';
import type { MethodName, Params, Result } from '../../protocol/methods/index.js';
import type { Access } from '../../protocol/methods/nodes.js';
import type { Terms } from '../../protocol/methods/tasks.js';

/** What a request acts on. */
export type Reach = { selector: Selector } | { messages: string[] } | { survey: string } | { dialog: string } | Reach[];

export interface GuestRule<M extends MethodName = MethodName> {
  needs: Access;
  /** Absent for a listing, which shows the shared tabs and changes nothing. */
  reach?(params: Params<M>): Reach;
  /** A listing that goes on. It starts afresh when a grant changes. */
  watches?: true;
  /** Names what these parameters ask for that only the owner may do. */
  ownerOnly?(params: Params<M>): string | undefined;
  shown?(result: Result<M>, accessTo: (tabId: string) => Access | undefined): Result<M>;
}

const named = ({ name }: { name: string }): Reach => ({ selector: { name } });
const selected = ({ selector }: { selector: Selector }): Reach => ({ selector });
const message = ({ id }: { id: string }): Reach => ({ messages: [id] });

const sending = {
  needs: 'edit',
  reach: ({ selector, replyTo, after = [] }: Terms & { selector: Selector }): Reach => [
    { selector },
    { messages: after },
    replyTo ? named({ name: replyTo }) : [],
  ],
  ownerOnly({ check, branch, any }: Terms) {
    if (check !== undefined || branch !== undefined) return 'use --check or --branch, which run commands';
    return any ? 'use --any, as a pool may have tabs that are not shared' : undefined;
  },
} as const;

/** Who may call each method. One that is missing here does not compile, and would be refused. */
export const RULES: { [M in MethodName]: GuestRule<M> | 'owner' } = {
  'nodes.hello': { needs: 'view' },
  'nodes.find': { needs: 'view' },
  'tabs.list': { needs: 'view' },
  'queue.list': { needs: 'view' },
  'queue.pools': { needs: 'view' },
  'report.overview': { needs: 'view' },
  'report.endings': { needs: 'view' },
  'report.receipts': { needs: 'view' },
  'surveys.list': { needs: 'view' },
  'dialogs.list': { needs: 'view' },
  'subshells.list': {
    needs: 'view',
    shown: (subshells, accessTo) => subshells.map((one) => ({ ...one, access: accessTo(one.id) ?? 'view' })),
  },
  'events.watch': { needs: 'view', watches: true },
  'surveys.watch': {
    needs: 'view',
    watches: true,
    ownerOnly: ({ client }) => (client === undefined ? undefined : "watch a tmux client's popups"),
  },

  'tabs.get': { needs: 'view', reach: named },
  'tabs.scrollback': { needs: 'view', reach: named },
  'tabs.screen': { needs: 'view', reach: named },
  'tabs.preview': { needs: 'view', reach: named },
  'tabs.wait': { needs: 'view', reach: selected },
  'log.read': { needs: 'view', reach: named },
  'log.follow': { needs: 'view', reach: named },
  'history.read': { needs: 'view', reach: named },
  'queue.explain': { needs: 'view', reach: named },
  'queue.progress': { needs: 'view', reach: selected },
  'queue.drain': { needs: 'view', reach: selected },
  'queue.show': { needs: 'view', reach: message },
  'queue.wait': { needs: 'view', reach: ({ ids }) => ({ messages: ids }) },

  'queue.send': sending,
  'queue.sendEach': sending,
  'queue.stream': { needs: 'edit', reach: selected },
  'queue.cancel': { needs: 'edit', reach: message },
  'queue.retry': { needs: 'edit', reach: message },
  'queue.retryFailed': { needs: 'edit', reach: selected },
  'queue.clear': { needs: 'edit', reach: selected },
  'queue.pause': { needs: 'edit', reach: selected },
  'queue.resume': { needs: 'edit', reach: selected },
  'queue.edit': { needs: 'edit', reach: message },
  'queue.move': {
    needs: 'edit',
    reach: ({ id, to }) => ({ messages: typeof to === 'string' ? [id] : [id, to.before] }),
  },
  'tabs.keys': { needs: 'edit', reach: selected },
  'tabs.restart': { needs: 'edit', reach: selected },
  'tabs.terminate': { needs: 'edit', reach: named },
  'shell.exec': { needs: 'edit', reach: named },
  'shell.wait': { needs: 'edit', reach: named },
  'shell.interrupt': { needs: 'edit', reach: named },
  'dialogs.answer': { needs: 'edit', reach: ({ id }) => ({ dialog: id }) },
  'surveys.answer': {
    needs: 'edit',
    reach: ({ id }) => ({ survey: id }),
    ownerOnly: ({ text }) => (text === undefined ? undefined : 'write a follow-up, which is a file'),
  },

  'daemon.status': 'owner',
  'daemon.stop': 'owner',
  'tabs.new': 'owner',
  'tabs.adopt': 'owner',
  'tabs.close': 'owner',
  'tabs.locate': 'owner',
  'tabs.notify': 'owner',
  'tabs.seen': 'owner',
  'presets.list': 'owner',
  'files.read': 'owner',
  'files.write': 'owner',
  'files.list': 'owner',
  'files.search': 'owner',
  'surveys.ask': 'owner',
  'drafts.open': 'owner',
  'drafts.attach': 'owner',
  'prompt.open': 'owner',
  'prompt.watch': 'owner',
  'prompt.step': 'owner',
  'prompt.submit': 'owner',
  'prompt.earlier': 'owner',
  'runs.plan': 'owner',
  'runs.start': 'owner',
  'runs.watch': 'owner',
  'runs.stop': 'owner',
  'runs.list': 'owner',
  'runs.send': 'owner',
  'runs.fetch': 'owner',
  'runs.locate': 'owner',
  'runs.offer': 'owner',
  'tasks.reply': 'owner',
  'tasks.accept': 'owner',
  'tasks.drop': 'owner',
  'branches.list': 'owner',
  'branches.diff': 'owner',
  'branches.merge': 'owner',
  'branches.remove': 'owner',
  'branches.prune': 'owner',
  'branches.comment': 'owner',
  'profiles.list': 'owner',
  'profiles.show': 'owner',
  'profiles.observe': 'owner',
  'profiles.learn': 'owner',
  'profiles.check': 'owner',
  'profiles.checkScreen': 'owner',
  'team.status': 'owner',
  'team.new': 'owner',
  'team.load': 'owner',
  'team.stop': 'owner',
  'team.open': 'owner',
  'team.begin': 'owner',
  'restore.list': 'owner',
  'restore.reopen': 'owner',
  'restore.forget': 'owner',
  'nodes.list': 'owner',
  'nodes.watch': 'owner',
  'nodes.add': 'owner',
  'nodes.remove': 'owner',
  'share.guest': 'owner',
  'share.grant': 'owner',
  'share.revoke': 'owner',
  'share.remove': 'owner',
  'share.list': 'owner',
  'share.log': 'owner',
};
