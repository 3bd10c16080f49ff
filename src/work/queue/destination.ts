import { quote } from 'shlex';
// Where a new message is to wait: in a tab's queue, or in a group's pool.
import { mentionsAgent } from '../../agents/identify.js';
import type { Address, Message } from '../../core/messages/message.js';
import { willRelaunch } from '../../core/messages/relaunching.js';
import { noMatch, type Seen, selectTabs } from '../../core/tabs/select.js';
import type { Tab } from '../../core/tabs/tab.js';
import { CsError } from '../../protocol/errors.js';
import type { Call } from '../../protocol/handlers.js';
import type { Selector } from '../../protocol/methods/define.js';
import type { Content } from '../../protocol/methods/queue.js';
import { poolIdOf } from '../pools/pools.js';
import type { WorkServices } from './services.js';

export type Sender = Omit<Call, 'emit'>;

export interface Destination {
  address: Address & { pool?: string };
  /** The tabs that may get the message. */
  tabs: [Tab, ...Tab[]];
  kind: Message['kind'];
}

export const addressOf = ({ id, record: { name, group, workspace } }: Tab): Address => ({
  tabId: id,
  tab: name,
  group,
  workspace,
});

export const hasExited = (tab: Tab): CsError =>
  new CsError(
    'failed',
    `"${tab.name}" has exited (code ${tab.record.exit?.code ?? 'unknown'}); \`cs terminal restart\` starts it again`,
  );

function kindOf(content: Content, hasAgent: boolean): Message['kind'] {
  if (content.as === 'whatever-runs') return hasAgent ? (content.poke ? 'poke' : 'verbatim') : 'shell';
  return content.as === 'verbatim' && content.submit === 'shell' ? 'shell' : content.as;
}

/** Whether the tab runs an agent, or is launching one. */
export function hasAgent({ tab, snapshot }: Seen, { queues, config }: WorkServices): boolean {
  const { command = '', agent } = tab.record;
  if (willRelaunch(tab, queues.ledger) && tab.record.conversation) return true;
  const launching =
    !agent && mentionsAgent(command, config.readOrLastGood().profiles) && !snapshot.pane.dead && !snapshot.shell;
  return launching || queues.workerOf(tab).input.targetFor({ kind: 'raw' }, snapshot) !== undefined;
}

/** Throws when the tab cannot take such a message. */
export function tabDestination(seen: Seen, content: Content, call: Sender, services: WorkServices): Destination {
  const { tab, snapshot } = seen;
  const runsAgent = hasAgent(seen, services);
  const kind = kindOf(content, runsAgent || !!snapshot.unprofiled);
  if (tab.closed.aborted) throw noMatch(`"${tab.name}" was closed`);
  const destination: Destination = { address: addressOf(tab), tabs: [tab], kind };
  // A resend finds its message even if that message is what ended the program.
  if (call.resent) return destination;
  if (snapshot.pane.dead && !willRelaunch(tab, services.queues.ledger)) throw hasExited(tab);
  const { profile } = snapshot.agent ?? {};
  // The snapshot of a tab at rest may be older than the config.
  const fault = profile && services.config.readOrLastGood().profiles.find(({ name }) => name === profile.name)?.fault;
  if (fault) throw new CsError('failed', fault);
  if (kind === 'shell' && snapshot.unprofiled) {
    const cause = `"${tab.name}" runs ${snapshot.unprofiled}, an agent with no profile, where an Enter could approve a command`;
    throw new CsError(
      'failed',
      `${cause}; teach cs its screen with \`cs profile learn ${snapshot.unprofiled} -t ${quote(tab.name)}\``,
    );
  }
  if (kind === 'shell' && runsAgent)
    throw new CsError('failed', `"${tab.name}" runs an agent, not a shell; use --submit auto, or \`cs poke\``);
  return destination;
}

export function poolDestination({ name, group }: Selector, call: Sender, { registry }: WorkServices): Destination {
  if (name || !group) throw new CsError('usage', '--any needs a group and no name; pass -g GROUP');
  const tabs = selectTabs(registry, call, { group });
  const { workspace, run } = tabs[0].record;
  if (run)
    throw new CsError('failed', `the group "${group}" is a run's; add the task to its file, and use \`cs run\` again`);
  const pool = poolIdOf({ workspace, group });
  return { address: { tabId: pool, pool, tab: group, group, workspace }, tabs, kind: 'poke' };
}

/** Throws when no agent there is known to have a command for a new conversation. */
export function checkFresh({ tabs }: Destination): void {
  const profiles = tabs.flatMap(({ observer }) => observer.last?.agent?.profile ?? []);
  if (!profiles[0] || profiles.some(({ fresh }) => fresh)) return;
  const remedy = `set fresh under [agents.${profiles[0].name}] in the config, or leave out --fresh`;
  throw new CsError('failed', `no command is known that starts a new conversation in "${tabs[0].name}"; ${remedy}`);
}
