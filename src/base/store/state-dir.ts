// Which of the state folders of a tmux socket is this machine's. A host's name may change, and a home may be shared.

import { basename, join } from 'node:path';
import { shortHash, stateRoot } from '../../protocol/paths.js';
import { listDir } from '../system/files.js';
import { bootedAt, hostName, type Machine } from '../system/machine.js';
import { type Owner, ownerOf } from './owner.js';

interface StateFolder {
  dir: string;
  /** Undefined for a folder of format 1. */
  owner: Owner | undefined;
  tabIds(): string[];
}

interface ThisServer {
  machine: Machine;
  hostName: string;
  bootedAt: number;
  /** The tabs that have a pane in the running tmux server. */
  openTabIds(): Promise<string[]>;
}

/** The most recently used first. */
export function stateFolders(tmuxSocket: string): StateFolder[] {
  const names = listDir(stateRoot()).filter((name) => name.endsWith(`-${shortHash(tmuxSocket)}`));
  return names
    .map((name) => join(stateRoot(), name))
    .map((dir) => ({ dir, owner: ownerOf(dir), tabIds: () => listDir(join(dir, 'tabs')) }))
    .sort((a, b) => (b.owner?.seenAt ?? 0) - (a.owner?.seenAt ?? 0));
}

/** This machine's folder, by the most reliable evidence first. */
export async function ownFolder(folders: StateFolder[], here: ThisServer): Promise<StateFolder | undefined> {
  const { id, host, boot } = here.machine;
  const hadThisName = ({ owner, dir }: StateFolder) =>
    owner ? owner.host === host : basename(dir).replace(/-\w+$/, '') === here.hostName;
  const unchanged = folders.find((folder) => folder.owner?.id === id && hadThisName(folder));
  if (unchanged || folders.length === 0) return unchanged;

  const open = await here.openTabIds();
  const tabsOpen = (folder: StateFolder) => folder.tabIds().filter((tabId) => open.includes(tabId)).length;
  const [fullest] = folders.filter(tabsOpen).sort((a, b) => tabsOpen(b) - tabsOpen(a));
  // Machines made from one image have one id, and two may have one name, but neither shares a boot with the other.
  const free = folders.filter(
    ({ owner }) => !owner || (owner.id === id && owner.boot === boot) || owner.seenAt < here.bootedAt,
  );
  return fullest ?? free.find(({ owner }) => owner?.id === id) ?? free.find(hadThisName);
}

/** A folder keeps the name that it was made with, as running tabs hold its path. */
export async function findStateDir(
  tmuxSocket: string,
  machine: Machine,
  openTabIds: ThisServer['openTabIds'],
): Promise<string> {
  const folders = stateFolders(tmuxSocket);
  const own = await ownFolder(folders, { machine, hostName: hostName(), bootedAt: bootedAt(), openTabIds });
  if (own) return own.dir;
  const named = (name: string) => join(stateRoot(), `${name}-${shortHash(tmuxSocket)}`);
  const taken = folders.some(({ dir }) => dir === named(hostName()));
  return named(taken ? `${hostName()}.${shortHash(machine.id + machine.boot)}` : hostName());
}
