// How a command line names tabs: by words, by -t, or by -g.
import { CsError } from '../../../protocol/errors.js';
import type { Selector } from '../../../protocol/methods/define.js';
import { type Command, type CommonOptions, collect, once } from './command.js';

export interface SelectorOptions extends CommonOptions {
  tabName?: string[];
  tabGroup?: string;
}

export interface OneTabOptions extends CommonOptions {
  tabName?: string;
}

export const onlyOneTab = once('This command is for one tab; run it again for the next.');
export const onlyOneGroup = once('Give one group; -t may be repeated.');

export const TAB_NAME = ['-t, --tab-name <name>', "a tab's exact name, or its id", onlyOneTab] as const;

export const withSelector = (command: Command, groupMeans = 'every tab of a group'): Command =>
  command
    .option('-t, --tab-name <name>', "a tab's exact name, or its id; may be repeated", collect)
    .option('-g, --tab-group <group>', groupMeans, onlyOneGroup);

export const selects = ({ tabName, tabGroup }: SelectorOptions): boolean =>
  tabName !== undefined || tabGroup !== undefined;

/** Empty when no tab is named. */
export function filterOf({ tabName = [], tabGroup: group }: SelectorOptions, names: string[] = []): Selector {
  const [name, ...others] = new Set([...tabName, ...names]);
  return { name, others: others.length > 0 ? others : undefined, group };
}

export function selectorOf(options: SelectorOptions, names: string[] = []): Selector {
  if (!selects(options) && names.length === 0)
    throw new CsError('usage', 'no tab is named; pass --tab-name or --tab-group');
  return filterOf(options, names);
}

/** With neither -t nor -g, the first word is the tab, if `needed` more follow it. Returns the words that are left. */
export function takeSelector(options: SelectorOptions, words: string[], needed = 1): [Selector, string[]] {
  const taken = !selects(options) && words.length > needed ? 1 : 0;
  return [selectorOf(options, words.slice(0, taken)), words.slice(taken)];
}

export function tabIfAny({ tabName }: OneTabOptions, name: string | undefined): string | undefined {
  if (name === undefined || (tabName ?? name) === name) return name ?? tabName;
  throw new CsError('usage', `this command is for one tab, and both "${name}" and "${tabName}" are named; name one`);
}

export function theTab(options: OneTabOptions, name: string | undefined): string {
  const tab = tabIfAny(options, name);
  if (tab === undefined) throw new CsError('usage', 'no tab is named; give its name, which `cs ls` shows');
  return tab;
}
