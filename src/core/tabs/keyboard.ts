// Uses processes and files to tell if an agent is reading keys, since the screen may show a stale composer.

import { asElsewhere, classify, type Observation, type Reading } from '../../agents/classify.js';
import { driverOf } from '../../agents/drivers.js';
import { type RunningAgent, recognises } from '../../agents/identify.js';
import type { AgentProcess } from '../../agents/process.js';
import type { Clock } from '../../base/system/clock.js';
import { type ProcessInfo, processesAmong, signalProcess } from '../../base/system/processes.js';
import type { TabRecord } from './record.js';
import type { Snapshot } from './snapshot.js';

/** An agent says that it is suspended a moment before it listens for the signal to go on. */
const RESUME_AGAIN_MS = 1000;

export async function readAgent(
  { profile }: RunningAgent,
  place: AgentProcess,
  foreground: ProcessInfo[],
  observation: Observation,
): Promise<Reading> {
  const reading = classify({ ...observation, identified: true }, profile);
  const own = foreground.filter(({ argv }) => recognises(profile, argv));
  if (own.some(({ stopped }) => stopped)) return asElsewhere(reading, 'its process is stopped');
  if (foreground.some((process) => !own.includes(process) && profile.editor?.test(process.argv.join(' '))))
    return asElsewhere(reading, 'its editor is open');
  const { composer } = reading;
  const another = composer && (await driverOf(profile)?.showsAnother?.(place, composer.below));
  return another ? asElsewhere(reading, "the composer is another conversation's") : reading;
}

/**
 * After Ctrl-Z an agent waits for `fg`, which never comes in a pane with no shell, so this sends SIGCONT. The system does not mark such an agent as
 * stopped; the signal is harmless to a running one.
 */
export function resumeIfAbandoned(
  { agent, pane, foreground, starting }: Snapshot,
  takesPastes: boolean,
  clock: Clock,
): void {
  if (agent?.reading.activity !== 'unknown' || starting || takesPastes || agent.process.group !== pane.pid) return;
  if (foreground.some(({ stopped }) => stopped)) return;
  const resume = () => signalProcess(-agent.process.group, 'SIGCONT');
  resume();
  void clock.pause(RESUME_AGAIN_MS).then(resume);
}

/** The tab's agent is a stopped job of the shell that now has the keyboard. */
export async function isSuspended({ agent }: TabRecord): Promise<boolean> {
  return !!agent && (await processesAmong([agent.pid])).some(({ stopped, group }) => stopped && group === agent.group);
}
