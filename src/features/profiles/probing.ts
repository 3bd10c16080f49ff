// Typing into a composer to see what it does, and leaving it as it was.
import { setTimeout as delay } from 'node:timers/promises';
import type { Screen } from '../../agents/screen.js';
import type { Snapshot } from '../../core/tabs/snapshot.js';
import type { Tab } from '../../core/tabs/tab.js';
import type { Queues } from '../../core/turns/queues.js';
import { CsError } from '../../protocol/errors.js';
import { PROBE } from '../../protocol/text.js';
import { type } from '../../terminal/tmux/input.js';
import type { Tmux } from '../../terminal/tmux/tmux.js';

const HOLDER = 'a probe';
const POLL_MS = 50;
const ECHO_MS = 8000;
/** For an agent to finish drawing. */
const DRAWN_MS = 300;
const BETWEEN_KEYS_MS = 40;
/** Someone who has pressed a key this lately may press another. */
const AT_THE_KEYBOARD_MS = 2000;

export class Prober {
  /** How many characters the probe has left in the composer. */
  private typed = 0;

  private constructor(
    private readonly tab: Tab,
    private readonly tmux: Tmux,
    private readonly signal: AbortSignal,
  ) {}

  /** Nothing else types meanwhile, and what `work` has typed is erased however it ends. */
  static async use<T>(
    tab: Tab,
    { tmux, queues }: { tmux: Tmux; queues: Queues },
    signal: AbortSignal,
    work: (prober: Prober) => Promise<T>,
  ): Promise<T> {
    const worker = queues.workerOf(tab);
    if (worker.lease.holder || !worker.lease.take(HOLDER))
      throw new CsError('failed', `something is being typed in "${tab.name}"; try again when it is idle`);
    const prober = new Prober(tab, tmux, signal);
    try {
      return await work(prober);
    } finally {
      await prober.erase().catch(() => {});
      worker.lease.release(HOLDER);
      worker.kick();
    }
  }

  async look(): Promise<Snapshot> {
    const snapshot = await this.tab.observer.look();
    if (!snapshot || snapshot.pane.dead)
      throw new CsError('failed', `the program in "${this.tab.name}" has ended; start it again`);
    return snapshot;
  }

  /** The first look that is `wanted`, or undefined when there is none within `ms`. */
  async until(wanted: (snapshot: Snapshot) => unknown, ms: number): Promise<Snapshot | undefined> {
    for (const end = performance.now() + ms; performance.now() < end; await delay(POLL_MS)) {
      this.signal.throwIfAborted();
      const snapshot = await this.look();
      if (wanted(snapshot)) return snapshot;
    }
    return undefined;
  }

  /** Pastes `text`, and returns the screen once it shows the paste. */
  async paste(text: string): Promise<Screen> {
    this.signal.throwIfAborted();
    const before = await this.look();
    if (before.at - (before.keyAt ?? 0) < AT_THE_KEYBOARD_MS)
      throw new CsError('failed', `someone is typing in "${this.tab.name}"; try again when they have stopped`);
    await this.send(text, true);
    this.typed += [...text].length;
    return this.drawnSince(before);
  }

  async submit(keys: string): Promise<void> {
    await this.send(keys, false);
  }

  /** The agent has taken what was pasted. */
  forget(): void {
    this.typed = 0;
  }

  /** One key at a time, since some agents treat several as a paste. */
  async erase(): Promise<void> {
    for (; this.typed > 0; this.typed--) {
      await this.send('\x7f', false);
      await delay(BETWEEN_KEYS_MS);
    }
    const showsProbe = async () =>
      (await this.look()).observation.screen.rows.some(({ text }) => text.includes(PROBE[0] ?? ''));
    for (const end = performance.now() + ECHO_MS; performance.now() < end && (await showsProbe()); )
      await delay(POLL_MS);
  }

  private async drawnSince({ logEnd }: Snapshot): Promise<Screen> {
    const drawn = await this.until((now) => now.logEnd > logEnd && now.observation.quietMs >= DRAWN_MS, ECHO_MS);
    return (drawn ?? (await this.look())).observation.screen;
  }

  private async send(text: string, bracketed: boolean): Promise<void> {
    const { command } = (await this.look()).pane;
    if (await type(this.tmux, this.tab.ref, { pieces: [{ text, bracketed }], command })) return;
    throw new CsError('failed', `"${this.tab.name}" takes no input; leave copy mode, and try again`);
  }
}
