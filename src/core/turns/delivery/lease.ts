import type { Clock } from '../../../base/system/clock.js';

/** A stream or an exec that has done nothing for this long lets waiting messages go first. */
export const IDLE_LEASE_MS = 2000;

/** The right to type into one tab. A message, a stream and an exec each hold it, so that none lands inside another. */
export class InputLease {
  private lease: { holder: string; until: number } | undefined;

  constructor(private readonly clock: Clock) {}

  get holder(): string | undefined {
    return this.remainingMs > 0 ? this.lease?.holder : undefined;
  }

  get remainingMs(): number {
    return Math.max(0, (this.lease?.until ?? 0) - this.clock.now());
  }

  /** Takes or renews the lease. Returns false while another holder has it. */
  take(holder: string, forMs = Number.POSITIVE_INFINITY): boolean {
    if ((this.holder ?? holder) !== holder) return false;
    this.lease = { holder, until: this.clock.now() + forMs };
    return true;
  }

  /** With no `holder`, whoever has it loses it. */
  release(holder?: string): void {
    if (holder === undefined || holder === this.lease?.holder) this.lease = undefined;
  }
}
