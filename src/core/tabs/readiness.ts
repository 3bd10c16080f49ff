import type { Reading } from '../../agents/classify.js';
import { driverOf } from '../../agents/drivers.js';
import type { Profile } from '../../agents/profile.js';
import type { TabRecord } from './record.js';
import type { Snapshot } from './snapshot.js';

/** After this long, an agent with no composer no longer counts as starting. */
export const LONGEST_START_MS = 45_000;
const LONGEST_LOADING_MS = 10_000;

/** Follows one agent's start. Some draw their composer first and a trust dialog over it a moment later. */
export class Readiness {
  private composerSince: number | undefined;

  constructor(
    readonly pid: number,
    public ready: boolean,
    /** The agent ran before its pane was adopted, so an unrecognised screen is not a start-up screen. */
    private readonly foundRunning: boolean,
    private readonly seenAt: number,
  ) {}

  /** Returns whether the agent is still starting. */
  update(reading: Reading, profile: Profile, record: TabRecord, hasDrawn: boolean, now: number): boolean {
    if (this.ready) return false;
    const age = now - this.seenAt;
    const usable = profile.screen
      ? reading.composer && reading.activity !== 'dialog' && !(reading.loading && age < LONGEST_LOADING_MS)
      : hasDrawn || age > LONGEST_LOADING_MS;
    this.composerSince = usable ? (this.composerSince ?? now) : undefined;
    const beginsTask = record.visit && !record.conversation?.id;
    const settleMs = beginsTask && driverOf(profile)?.asksBeforeComposer ? 0 : profile.settleMs;
    this.ready = this.composerSince !== undefined && now - this.composerSince >= settleMs;
    if (this.foundRunning && reading.activity !== 'idle') return false;
    return !this.ready && (this.composerSince !== undefined || age < LONGEST_START_MS);
  }
}

/** A resumed agent may draw its composer first, and would answer a prompt with no memory of the conversation. */
export function awaitsHistory({ conversation, launchedAt }: TabRecord, { agent, at }: Snapshot): boolean {
  const { id, loadedBefore } = conversation ?? {};
  if (!agent || !id || loadedBefore === undefined || at - launchedAt > LONGEST_START_MS) return false;
  return (driverOf(agent.profile)?.timesLoaded?.(agent.place, id) ?? Number.POSITIVE_INFINITY) <= loadedBefore;
}
