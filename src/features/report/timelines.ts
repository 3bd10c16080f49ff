import { basename, join } from 'node:path';
import * as z from 'zod';
import { RecordFolder, writeAtomically } from '../../base/store/folder.js';
import { refusedBySystem, unless } from '../../base/system/expected.js';
import { listDir, modifiedAt, readText } from '../../base/system/files.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import type { Tab } from '../../core/tabs/tab.js';
import { RETENTION_MS } from '../../protocol/limits.js';
import { ACTIVITIES } from '../../protocol/report.js';
import { activityOf, thinned } from './spans.js';

const timeline = z.object({
  id: z.string(),
  name: z.string(),
  group: z.string(),
  workspace: z.string(),
  agent: z.string().nullable(),
  spans: z.array(z.tuple([z.number(), z.number(), z.enum(ACTIVITIES)])),
  /** The last span had not ended, so it lasts until the daemon's last heartbeat. */
  ongoing: z.boolean(),
});

export type Timeline = z.infer<typeof timeline>;

/** With no sweep for this long, the machine was asleep or tmux was hanging. */
const LONGEST_SILENCE_MS = 60_000;
/** How often the heartbeat is written while nothing changes. A killed daemon leaves a gap of at most this. */
const HEARTBEAT_MS = 30_000;
const PRUNE_EVERY_MS = 60 * 60 * 1000;
const MOST_CLOSED = 500;

/** Keeps what each tab was doing, and when. A change is only noted in memory, and is stored at the next sweep. */
export class Timelines {
  private readonly folder: RecordFolder<Timeline>;
  private readonly heartbeatFile: string;
  /** The timelines of open tabs, and those that have yet to be stored. */
  private readonly inMemory = new Map<string, Timeline>();
  private readonly unsaved = new Set<Timeline>();
  private watchedUntil: number;
  private heartbeatAt = 0;
  private prunedAt = 0;

  constructor(
    stateDir: string,
    private readonly registry: TabRegistry,
    private readonly now = Date.now,
  ) {
    this.folder = new RecordFolder(stateDir, 'timelines', timeline);
    this.heartbeatFile = join(this.folder.dir, 'watched-until');
    this.watchedUntil = Number(readText(this.heartbeatFile)) || 0;
    for (const { id } of registry.all()) {
      const stored = modifiedAt(this.folder.fileOf(id)) && this.folder.load(id);
      if (stored) this.inMemory.set(id, stored);
    }
    this.endAll();
    for (const topic of [registry.added, registry.changed]) topic.on((tab) => this.follow(tab, this.advance()));
    registry.removed.on(({ tab }) => this.follow(tab, this.advance()));
  }

  /** Those that may reach past `since`, as they stand now. */
  read(since: number): Timeline[] {
    const now = this.followAll();
    for (const { spans, ongoing } of this.inMemory.values()) if (ongoing) extend(spans, now);
    const closed = this.closed().filter(({ at }, rank) => at >= since && rank < MOST_CLOSED);
    return [...this.inMemory.values(), ...closed.flatMap(({ id }) => this.folder.load(id) ?? [])];
  }

  /** Nothing is synced. On a full disk it is tried again next time. */
  save({ leaving = false } = {}): void {
    const now = this.followAll();
    if (this.unsaved.size === 0 && !leaving && Math.abs(now - this.heartbeatAt) < HEARTBEAT_MS) return;
    unless(refusedBySystem, () => {
      for (const line of this.unsaved) {
        this.folder.save(line);
        this.unsaved.delete(line);
        if (!this.registry.get(line.id)) this.inMemory.delete(line.id);
      }
      // Written last, since it extends every stored span that is ongoing.
      writeAtomically(this.heartbeatFile, String(now));
      this.heartbeatAt = now;
      if (now - this.prunedAt >= PRUNE_EVERY_MS) this.prune(now);
    });
  }

  /** No event marks the end of a limit, so every tab is checked. */
  private followAll(): number {
    const now = this.advance();
    for (const tab of this.registry.all()) this.follow(tab, now);
    return now;
  }

  private advance(): number {
    const now = this.now();
    if (Math.abs(now - this.watchedUntil) > LONGEST_SILENCE_MS) this.endAll();
    this.watchedUntil = now;
    return now;
  }

  private endAll(): void {
    for (const line of this.inMemory.values()) this.end(line, this.watchedUntil);
  }

  private end(line: Timeline, at: number): void {
    if (!line.ongoing) return;
    extend(line.spans, at);
    line.ongoing = false;
    this.unsaved.add(line);
  }

  private follow(tab: Tab, now: number): void {
    const { id, name, group, workspace } = tab.record;
    const open = this.registry.get(id) !== undefined;
    if (!open && !this.inMemory.has(id)) return;
    const line = this.inMemory.get(id) ?? { id, name, group, workspace, agent: null, spans: [], ongoing: false };
    this.inMemory.set(id, Object.assign(line, { name, agent: tab.status.agent ?? line.agent }));
    if (!open) this.unsaved.add(line);
    // A new daemon has no snapshot yet.
    const activity = open && tab.live && (tab.observer.last || tab.record.exit) ? activityOf(tab, now) : undefined;
    if (activity === (line.ongoing ? line.spans.at(-1)?.[2] : undefined)) return;
    this.end(line, now);
    if (!activity) return;
    line.spans = thinned(line.spans);
    line.spans.push([now, now, activity]);
    line.ongoing = true;
    this.unsaved.add(line);
  }

  /** The newest first. */
  private closed(): { id: string; at: number }[] {
    const ids = listDir(this.folder.dir).flatMap((file) => (file.endsWith('.json') ? basename(file, '.json') : []));
    return ids
      .filter((id) => !this.inMemory.has(id))
      .map((id) => ({ id, at: modifiedAt(this.folder.fileOf(id)) }))
      .sort((a, b) => b.at - a.at);
  }

  private prune(now: number): void {
    this.prunedAt = now;
    for (const [rank, { id, at }] of this.closed().entries())
      if (rank >= MOST_CLOSED || at < now - RETENTION_MS) this.folder.remove(id);
  }
}

function extend(spans: Timeline['spans'], to: number): void {
  const last = spans.at(-1);
  if (last) last[1] = Math.max(last[1], to);
}
