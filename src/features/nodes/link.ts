import { pause, startTimer, Topic } from '../../base/system/async.js';
import { toWireError } from '../../protocol/errors.js';
import type { NodeView } from '../../protocol/methods/nodes.js';
import { diagnose, Unreachable } from './diagnosis.js';
import type { Target } from './ssh.js';
import { timingFor } from './ssh.js';
import { Wire } from './wire.js';

/** How long a command that was under way waits for a broken link. */
export const PATIENCE_MS = 30_000;
/** How long a listing waits for a node's first connection, and again for its answer. */
export const LISTING_PATIENCE_MS = 2000;
const FIRST_RETRY_MS = 250;
const SLOWEST_PATIENT_RETRY_MS = 3000;
const SLOWEST_RETRY_MS = 60_000;
/** Servers ban an address that keeps failing to log in. */
const LASTING_RETRY_MS = 15 * 60_000;
/** A link that broke sooner than this does not start its back-off afresh. */
const STEADY_MS = 5000;

/** The connection to one node, made on first use and then kept up. */
export class Link {
  /** When the last good connection ended. */
  private brokeAt: number | undefined;
  problem: string | undefined;
  readonly changed = new Topic();
  private current: Wire | undefined;
  private established: Wire | undefined;
  private attempt: Promise<Wire> | undefined;
  private firstTriedAt: number | undefined;
  private failures = 0;
  private retry: NodeJS.Timeout | undefined;
  private closed = false;

  constructor(
    readonly target: Target,
    private readonly agent: () => string | undefined,
  ) {}

  get name(): string {
    return this.target.name;
  }

  /** Set while the node is online. */
  get wire(): Wire | undefined {
    return this.established?.open ? this.established : undefined;
  }

  /** Whether the link broke so recently that it may come back. */
  get mayRecover(): boolean {
    return Date.now() < (this.brokeAt ?? 0) + PATIENCE_MS;
  }

  /** Tries now, whatever the back-off says. */
  connect(): Promise<Wire> {
    if (this.wire) return Promise.resolve(this.wire);
    this.attempt ??= this.dial().finally(() => {
      this.attempt = undefined;
      this.changed.emit();
    });
    return this.attempt;
  }

  /** Starts a link that was never tried, and gives that first try until it is `ms` old. An offline node costs no wait. */
  async firstTry(ms: number): Promise<void> {
    if (this.wire || this.problem) return;
    this.connect().catch(() => {});
    await pause((this.firstTriedAt ?? 0) + ms - Date.now(), undefined, this.changed.on);
  }

  /** The connection, unless it would have to be waited for. */
  async ifOnline(): Promise<Wire | undefined> {
    await this.firstTry(LISTING_PATIENCE_MS);
    return this.wire;
  }

  /** Waits for a broken link to come back, until `PATIENCE_MS` after the break. */
  async recover(signal: AbortSignal): Promise<Wire | undefined> {
    this.brokeAt ??= Date.now();
    const deadline = this.brokeAt + PATIENCE_MS;
    if (!this.problem) this.connect().catch(() => {});
    while (!this.wire && !this.closed && Date.now() < deadline) {
      await pause(deadline - Date.now(), signal, this.changed.on);
      signal.throwIfAborted();
    }
    return this.wire;
  }

  close(): void {
    this.closed = true;
    this.problem = 'the node was removed or changed';
    clearTimeout(this.retry);
    this.current?.ssh.stop();
    this.changed.emit();
  }

  view(): NodeView {
    const { name, ssh, ssh_args } = this.target;
    const { wire, established, problem } = this;
    return {
      id: name,
      name,
      status: wire ? 'online' : problem || established ? 'offline' : 'connecting',
      ssh,
      ssh_args,
      version: established?.version ?? null,
      guest: established?.guest ?? null,
      problem: wire ? null : (problem ?? null),
    };
  }

  private async dial(): Promise<Wire> {
    if (this.closed) throw new Unreachable(this.name, `${this.problem}; run the command again`);
    clearTimeout(this.retry);
    this.firstTriedAt ??= Date.now();
    try {
      const timing = await timingFor(this.target);
      if (this.closed) throw new Unreachable(this.name, `${this.problem}; run the command again`);
      const wire = new Wire(this.target, this.agent(), timing);
      this.current = wire;
      await wire.establish();
      [this.established, this.problem, this.brokeAt] = [wire, undefined, undefined];
      void this.watch(wire);
      return wire;
    } catch (error) {
      const known = error instanceof Unreachable;
      this.failed(known ? error.obstacle : toWireError(error).message, !known || error.lasting);
      throw error;
    }
  }

  private async watch(wire: Wire): Promise<void> {
    const since = Date.now();
    const ending = await wire.ssh.ended;
    if (this.current !== wire) return;
    this.brokeAt ??= Date.now();
    if (Date.now() - since > STEADY_MS) this.failures = 0;
    this.failed(diagnose(this.target, ending).obstacle, false);
  }

  private failed(problem: string, lasting: boolean): void {
    if (this.closed) return;
    this.problem = problem;
    this.changed.emit();
    const backOff = Math.min(
      FIRST_RETRY_MS * 2 ** this.failures++,
      this.mayRecover ? SLOWEST_PATIENT_RETRY_MS : SLOWEST_RETRY_MS,
    );
    this.retry = startTimer(lasting ? LASTING_RETRY_MS : backOff, () => this.connect().catch(() => {}));
  }
}
