import { nearest } from '../../base/toml.js';
import { CsError, type Remedy } from '../../protocol/errors.js';
import type { Call } from '../../protocol/handlers.js';
import type { Selector } from '../../protocol/methods/define.js';
import type { TabRegistry } from './registry.js';
import type { Snapshot } from './snapshot.js';
import type { Tab } from './tab.js';
import { workspaceOf, workspaceOfDirectory } from './workspace.js';

/** Who is asking, which decides the tabs in reach. */
export type Asker = Pick<Call, 'caller' | 'canSee'>;

export function noMatch(hint: string, remedy?: Remedy): CsError {
  return new CsError('no-match', `no live terminal session matched: ${hint}`, remedy);
}

export const visibleTabs = (registry: TabRegistry, { canSee }: Asker): Tab[] =>
  registry.live().filter((tab) => canSee(tab.id));

export function tabsOfWorkspace(registry: TabRegistry, asker: Asker): Tab[] {
  const workspace = asker.caller.everywhere ? undefined : workspaceOf(asker.caller);
  return visibleTabs(registry, asker).filter((tab) => !workspace || tab.record.workspace === workspace);
}

/** The tab that the caller runs in, if any. */
export function callerTab(registry: TabRegistry, { caller }: Pick<Call, 'caller'>): Tab | undefined {
  const inPane = caller.pane ? registry.live().find((tab) => tab.record.pane === caller.pane) : undefined;
  return inPane ?? registry.get(caller.tabId ?? '');
}

/** The calling tab's id, or its name on another machine. Undefined when a person or a script is calling. */
export function callingAgent(registry: TabRegistry, call: Pick<Call, 'caller' | 'guest'>): string | undefined {
  if (call.caller.isAgent) return `${call.guest ?? ''}@${call.caller.user}`;
  const tab = callerTab(registry, call);
  return tab?.status.agent ? tab.id : undefined;
}

function noMatchFor(registry: TabRegistry, asker: Asker, { name, group }: Selector, inReach: Tab[]): CsError {
  const fits = (tab: Tab) => (!name || tab.name === name) && (!group || tab.record.group === group);
  const wanted = name ? `"${name}"` : `group "${group}"`;
  const elsewhere = visibleTabs(registry, asker).find(fits);
  if (elsewhere) {
    const remedy = { command: 'name that with -C', tool: 'only its id reaches it' };
    return noMatch(`${wanted} is in the workspace ${elsewhere.record.workspace}`, remedy);
  }
  if (registry.all().some((tab) => !tab.live && asker.canSee(tab.id) && fits(tab))) {
    return noMatch(`the pane of ${wanted} is gone; if its tmux server ended, \`cs restore\` reopens it`);
  }
  const named = inReach.find((tab) => tab.name === name);
  if (named) return noMatch(`${wanted} is in group "${named.record.group}", not "${group}"`);
  const near = nearest(
    name ?? group ?? '',
    inReach.map((tab) => (name ? tab.name : tab.record.group)),
  );
  const problem = `no ${name ? 'tab ' : ''}${wanted}`;
  if (near) return noMatch(`${problem}; did you mean "${near}"?`);
  return noMatch(problem, {
    command:
      inReach.length > 0 ? '`cs terminal list` shows what there is' : 'this workspace has none, and `cs new` opens one',
    tool: 'list_subshells shows what there is',
  });
}

export const splitSelector = ({ name, others = [], group }: Selector): Selector[] =>
  [name, ...others].map((one) => ({ name: one, group }));

/** The one place where a selector becomes tabs. Never returns none, and throws if any of its names matches nothing. */
export const selectTabs = (registry: TabRegistry, asker: Asker, selector: Selector) =>
  [...new Set(splitSelector(selector).flatMap((one) => selectByOne(registry, asker, one)))] as [Tab, ...Tab[]];

/** Matches a selector to a record that may outlast its tab, such as a receipt. No `workspace` means any. */
export function isSelected(
  tab: { id: string; name: string; group: string; workspace: string },
  { name, others = [], group }: Selector,
  workspace: string | undefined,
): boolean {
  const isNamed = (word: string) => name === word || others.includes(word);
  const isHere = (workspace ?? tab.workspace) === tab.workspace;
  return (group ?? tab.group) === tab.group && (isNamed(tab.id) || (isHere && (!name || isNamed(tab.name))));
}

function selectByOne(registry: TabRegistry, asker: Asker, selector: Selector): Tab[] {
  const { name, group } = selector;
  if (!name && !group) throw new CsError('usage', 'no tab is named; pass --tab-name or --tab-group');
  const { caller } = asker;
  const visible = visibleTabs(registry, asker);
  const inGroup = (tab: Tab) => !group || tab.record.group === group;
  const byId = visible.find((tab) => tab.id === name && inGroup(tab));
  if (byId) return [byId];

  const workspaces = caller.everywhere ? undefined : [workspaceOf(caller)];
  if (caller.inheritedWorkspace && !caller.workspace) workspaces?.push(workspaceOfDirectory(caller.cwd));
  const inReach = visible.filter((tab) => workspaces?.includes(tab.record.workspace) ?? true);
  const [first, ...others] = inReach.filter((tab) => (!name || tab.name === name) && inGroup(tab));
  if (!first) throw noMatchFor(registry, asker, selector, inReach);

  const rival = others.find((tab) => tab.record.workspace !== first.record.workspace);
  if (!rival) return [first, ...others];
  const both = [first, rival].map((tab) => `${tab.name} in ${tab.record.workspace} (id ${tab.id})`).join(' or ');
  throw new CsError('failed', `"${name ?? group}" could mean ${both}`, {
    command: 'choose with -C, or use the id',
    tool: 'use the id',
  });
}

export const selectTab = (registry: TabRegistry, asker: Asker, name: string): Tab =>
  selectTabs(registry, asker, { name })[0];

export interface Seen {
  tab: Tab;
  snapshot: Snapshot;
}

/** A fresh look at each tab, leaving out those whose pane turns out to be gone. */
export async function lookAt(tabs: Tab[]): Promise<Seen[]> {
  const snapshots = await Promise.all(tabs.map((tab) => tab.observer.look()));
  return tabs.flatMap((tab, index) => (snapshots[index] && tab.live ? { tab, snapshot: snapshots[index] } : []));
}

/** Each tab's last snapshot, if all are still current. Copy mode and keys that echo nothing go unnoticed. */
export async function atRest(tabs: Tab[]): Promise<Seen[] | undefined> {
  const snapshots = await Promise.all(tabs.map((tab) => tab.observer.unchanged()));
  const seen = tabs.flatMap((tab, index) => (snapshots[index] ? { tab, snapshot: snapshots[index] } : []));
  return seen.length === tabs.length ? seen : undefined;
}

/** As `selectTabs`, for a caller who is about to act on the panes. */
export async function selectAndLook(
  registry: TabRegistry,
  asker: Asker,
  selector: Selector,
): Promise<[Seen, ...Seen[]]> {
  for (;;) {
    const [first, ...others] = await lookAt(selectTabs(registry, asker, selector));
    if (first) return [first, ...others];
  }
}
