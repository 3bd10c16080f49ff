import * as z from 'zod';
import { RecordFolder } from '../../base/store/folder.js';
import { Topic } from '../../base/system/async.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import { CsError } from '../../protocol/errors.js';
import type { GuestLogin } from '../../protocol/frames.js';
import { type Access, access, type GuestView, plainName } from '../../protocol/methods/nodes.js';

const guestRecord = z.object({
  /** The guest's name. */
  id: plainName,
  keys: z.array(z.string()),
  /** By tab id, so that a later tab of the same name is not shared. */
  grants: z.record(z.string(), access),
});

export type Guest = z.infer<typeof guestRecord>;

/** Who the guests are, and what each is granted. A grant ends with its tab. */
export class Guests {
  /** With the guest's name. */
  readonly changed = new Topic<string>();
  private readonly guests = new Map<string, Guest>();
  private readonly folder: RecordFolder<Guest>;

  constructor(
    stateDir: string,
    private readonly registry: TabRegistry,
  ) {
    this.folder = new RecordFolder(stateDir, 'guests', guestRecord);
    for (const guest of this.folder.loadAll()) this.guests.set(guest.id, guest);
    this.dropClosedTabs();
    // Deferred, so that guests who could see the tab are first told that it closed.
    registry.removed.on(() => setImmediate(() => this.dropClosedTabs()));
  }

  all(): Guest[] {
    return [...this.guests.values()];
  }

  named(name: string): Guest {
    const guest = this.guests.get(name);
    if (guest) return guest;
    throw new CsError('failed', `no guest "${name}"; add one with \`cs share guest ${name} --key FILE\``);
  }

  knows({ name, key }: GuestLogin): boolean {
    return this.guests.get(name)?.keys.includes(key) ?? false;
  }

  accessTo(login: GuestLogin, tabId: string): Access | undefined {
    return this.knows(login) ? this.guests.get(login.name)?.grants[tabId] : undefined;
  }

  save(guest: Guest): void {
    this.folder.save(guest);
    this.guests.set(guest.id, guest);
    this.changed.emit(guest.id);
  }

  remove(name: string): void {
    this.folder.remove(name);
    this.guests.delete(name);
    this.changed.emit(name);
  }

  view({ id, keys, grants }: Guest): GuestView {
    const shared = this.registry.all().flatMap(({ record }) => {
      const granted = grants[record.id];
      return granted ? { tab: record.name, session_id: record.id, workspace: record.workspace, access: granted } : [];
    });
    return { name: id, keys, grants: shared };
  }

  private dropClosedTabs(): void {
    for (const { grants } of this.guests.values())
      for (const tabId of Object.keys(grants)) if (!this.registry.get(tabId)) delete grants[tabId];
  }
}
