import type { Clock } from '../../base/system/clock.js';
import { inBackground } from '../../base/system/diagnostics.js';
import { foregroundProcesses, signalProcess } from '../../base/system/processes.js';
import { capture } from '../../terminal/tmux/panes.js';
import type { Tmux } from '../../terminal/tmux/tmux.js';
import type { Tab } from './tab.js';

/** How long a program gets to act on the hang-up before it is killed. */
export const HANG_UP_MS = 3000;

/** tmux only hangs up on a pane's programs, and one that ignores that would live on unseen. */
export async function endingProcesses(tmux: Tmux, { ref, clock }: Tab, hangUp: () => Promise<unknown>): Promise<void> {
  const pane = (await capture(tmux, ref))?.pane;
  const groups =
    pane && !pane.dead ? [pane.pid, ...(await foregroundProcesses(pane.pid)).map(({ group }) => group)] : [];
  await hangUp();
  inBackground('ending a program', killSurvivors([...new Set(groups)], clock));
}

async function killSurvivors(groups: number[], clock: Clock): Promise<void> {
  let left = groups;
  // Polls often, so that a reused process group id is not signalled.
  for (
    const end = clock.wall() + HANG_UP_MS;
    left.length > 0 && clock.wall() < end;
    left = left.filter((group) => signalProcess(-group, 0))
  ) {
    await clock.pause(50);
  }
  for (const group of left) signalProcess(-group, 'SIGKILL');
}
