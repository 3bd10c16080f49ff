import { basename } from 'node:path';
import type { WatchedTab } from '../../../protocol/events.js';
import { LOCAL } from '../../../protocol/views.js';

export interface Section {
  title: string;
  urgent: boolean;
  tabs: WatchedTab[];
}

/** Ids are unique only on one machine. */
export const keyOf = ({ node, session_id }: WatchedTab): string => `${node} ${session_id}`;

/** Says where a tab is, in as few words as tell it from the others. */
export function placeNamer(tabs: WatchedTab[]): (tab: WatchedTab) => string {
  const paths = [...new Set(tabs.map(({ workspace }) => workspace))];
  const clash = (path: string) => paths.some((other) => other !== path && basename(other) === basename(path));
  const names = new Map(paths.map((path) => [path, clash(path) ? path : basename(path) || path]));
  return ({ node, workspace }) =>
    [node !== LOCAL && node, paths.length > 1 && names.get(workspace)].filter(Boolean).join(':');
}

function matches({ name, group, agent, state, hold, mark, node }: WatchedTab, filter: string): boolean {
  const words = [name, group, agent, state, hold, mark, node].join(' ').toLowerCase();
  return filter
    .toLowerCase()
    .split(/\s+/)
    .every((word) => words.includes(word));
}

/** Those who need a person, then each group, then the tabs that agents made. */
export function sectionsOf(all: WatchedTab[], filter: string): Section[] {
  const placeOf = placeNamer(all);
  const needy: Section = { title: 'Needs you', urgent: true, tabs: [] };
  const byAgents: Section = { title: 'Created by agents', urgent: false, tabs: [] };
  const groups = new Map<string, Section>();
  const groupOf = (tab: WatchedTab) => {
    const title = [tab.group, placeOf(tab)].filter(Boolean).join(' · ');
    const key = `${tab.node} ${tab.workspace} ${tab.group}`;
    const section = groups.get(key) ?? { title, urgent: false, tabs: [] };
    groups.set(key, section);
    return section;
  };
  for (const tab of all) {
    // Creates the group even for a tab listed under "Needs you", so that groups keep their order.
    const home = tab.created_by === null ? groupOf(tab) : byAgents;
    if (matches(tab, filter)) (tab.needs ? needy : home).tabs.push(tab);
  }
  return [needy, ...groups.values(), byAgents].filter(({ tabs }) => tabs.length > 0);
}
