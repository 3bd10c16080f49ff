import type { Reading } from '../../agents/classify.js';
import type { Profile } from '../../agents/profile.js';

/** After this long, an agent with no composer is no longer given the benefit of starting up. */
export const LONGEST_START_MS = 45_000;
const LONGEST_LOADING_MS = 10_000;

/** Follows one agent's start. Some draw their composer first and a trust dialog over it a moment later. */
export class Readiness {
  private readonly seenAt = Date.now();
  private composerSince: number | undefined;

  constructor(
    readonly pid: number,
    public ready: boolean,
    /** It was running before `cs` knew the pane, so a screen that is not recognised is no start-up screen. */
    private readonly foundRunning: boolean,
  ) {}

  /** Returns whether the agent is still starting. */
  update(reading: Reading, profile: Profile, hasDrawn: boolean, now = Date.now()): boolean {
    if (this.ready) return false;
    const age = now - this.seenAt;
    const usable = profile.screen
      ? reading.composer && reading.activity !== 'dialog' && !(reading.loading && age < LONGEST_LOADING_MS)
      : hasDrawn || age > LONGEST_LOADING_MS;
    this.composerSince = usable ? (this.composerSince ?? now) : undefined;
    this.ready = this.composerSince !== undefined && now - this.composerSince >= profile.settleMs;
    if (this.foundRunning && reading.activity !== 'idle') return false;
    return !this.ready && (this.composerSince !== undefined || age < LONGEST_START_MS);
  }
}
