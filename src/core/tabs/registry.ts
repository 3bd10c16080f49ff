import { existsSync, rmSync } from 'node:fs';
import { RecordFolder } from '../../base/store/folder.js';
import { Topic } from '../../base/system/async.js';
import { refusedBySystem, unless } from '../../base/system/expected.js';
import { makePrivateDir } from '../../base/system/files.js';
import type { SystemServices } from './observer.js';
import { type TabRecord, tabRecord } from './record.js';
import { Tab } from './tab.js';

/** `vanished` is a pane killed in tmux; `closed` is `cs terminal close`. */
export type Ending = 'closed' | 'vanished';

/** Every tab of one tmux server, and the events that other features follow. */
export class TabRegistry {
  readonly added = new Topic<Tab>();
  readonly changed = new Topic<Tab>();
  /** Just before a tab's program is replaced on request. */
  readonly restarting = new Topic<Tab>();
  /** Just before `restarting`, unless the tab keeps its queue. */
  readonly startingOver = new Topic<Tab>();
  readonly removed = new Topic<{ tab: Tab; ending: Ending }>();
  private readonly tabs = new Map<string, Tab>();
  private readonly folder: RecordFolder<TabRecord>;

  constructor(
    stateDir: string,
    private readonly system: SystemServices,
  ) {
    this.folder = new RecordFolder(stateDir, 'tabs', tabRecord);
    const records = this.folder.loadAll().sort((a, b) => a.createdAt - b.createdAt);
    for (const record of records) this.track(new Tab(record, this.folder, system));
  }

  /** In the order they were made, with those whose pane is gone. */
  all(): Tab[] {
    return [...this.tabs.values()];
  }

  live(): Tab[] {
    return this.all().filter((tab) => tab.live);
  }

  get(id: string): Tab | undefined {
    return this.tabs.get(id);
  }

  /** Stores a tab, and lists it once `connect` has given it a pane. If that fails, nothing is left. */
  async add(record: TabRecord, connect: (tab: Tab) => Promise<void>): Promise<Tab> {
    const tab = new Tab(record, this.folder, this.system);
    try {
      makePrivateDir(tab.log.dir);
      tab.save();
      await connect(tab);
    } catch (error) {
      this.erase(tab);
      throw error;
    }
    this.track(tab);
    this.added.emit(tab);
    return tab;
  }

  remove(tab: Tab, ending: Ending): void {
    if (!this.tabs.delete(tab.id)) return;
    this.removed.emit({ tab, ending });
    this.erase(tab);
  }

  private track(tab: Tab): void {
    this.tabs.set(tab.id, tab);
    tab.changed.on(() => this.changed.emit(tab));
  }

  private erase(tab: Tab): void {
    tab.markClosed();
    this.folder.remove(tab.id);
    // The log sink may create a file between the listing of its folder and the removal.
    for (let tries = 0; tries < 10 && existsSync(tab.dir); tries++)
      unless(refusedBySystem, () => rmSync(tab.dir, { recursive: true }));
  }
}
