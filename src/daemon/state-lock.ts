import { existsSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { becomeOwner, ownerOf } from '../base/store/owner.js';
import { findStateDir } from '../base/store/state-dir.js';
import { pause } from '../base/system/async.js';
import { daemonsOf } from '../base/system/daemons.js';
import { refusedBySystem, unless } from '../base/system/expected.js';
import { makePrivateDir } from '../base/system/files.js';
import { thisMachine } from '../base/system/machine.js';
import { CsError } from '../protocol/errors.js';
import { listPanesBriefly } from '../terminal/tmux/panes.js';
import type { Tmux } from '../terminal/tmux/tmux.js';

/** Long enough for a daemon to notice that its socket is gone, and to finish the delivery under way. */
const HANDOVER_MS = 20_000;

/** One daemon's hold on a state folder. Unlike the lock beside the socket, it outlasts a cleaner of /tmp. */
export class StateLock {
  private constructor(
    readonly dir: string,
    private readonly file: string,
  ) {}

  /** Waits for the folder's previous daemon, now unreachable, to exit. */
  static async take(tmux: Tmux): Promise<StateLock> {
    const machine = await thisMachine();
    const openTabIds = async () => (await listPanesBriefly(tmux)).map(({ tabId }) => tabId);
    const dir = await findStateDir(tmux.socket, machine, openTabIds);
    // A daemon of format 1 does not say that the folder is its own.
    const unnamed = existsSync(dir) && !ownerOf(dir) ? await daemonsOf(tmux.socket) : [];
    makePrivateDir(dir);

    for (const deadline = Date.now() + HANDOVER_MS; ; await pause(30)) {
      const owner = ownerOf(dir);
      const rivals = owner ? [owner] : unnamed;
      const [rival] = await daemonsOf(
        tmux.socket,
        rivals.map(({ pid }) => pid),
      );
      const file = !rival && becomeOwner(dir, machine, owner);
      if (file) return new StateLock(dir, file);
      if (!rival?.stopped && Date.now() < deadline) continue;
      if (!rival) throw new CsError('failed', `${join(dir, 'owner')} holds something that is not cs's; remove it`);
      const trouble = rival.stopped ? 'is stopped' : 'does not leave';
      throw new CsError(
        'failed',
        `the daemon that has ${dir} (pid ${rival.pid}) has lost its socket and ${trouble}; \`cs daemon stop\` ends it`,
      );
    }
  }

  /** `taken` happens only when another daemon cannot see this one's process, as from another container. */
  status(): 'held' | 'taken' | 'deleted' {
    if (!existsSync(this.file)) return ownerOf(this.dir) ? 'taken' : 'deleted';
    return ['tabs', 'messages.db'].every((name) => existsSync(join(this.dir, name))) ? 'held' : 'deleted';
  }

  /** Shows other machines that share the home that the folder is in use. */
  touch(): void {
    unless(refusedBySystem, () => utimesSync(this.file, new Date(), new Date()));
  }
}
