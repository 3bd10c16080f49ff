// Finds what a task's commands have left running, among the short-lived helpers that agents start at any time.
import { pause } from '../../base/system/async.js';
import { markedProcesses } from '../../base/system/process-marks.js';
import type { Entry } from '../../base/system/process-table.js';

export type Stray = Entry & { isOfAgent: boolean };

interface Search {
  taskId: string;
  /** What ran before the task's first turn. These are spared, with all that they start. */
  helpers: number[];
  agentProcesses(): Promise<number[]>;
}

const BETWEEN_LOOKS_MS = 100;
const MOST_LOOKS = 10;

async function look({ taskId, helpers, agentProcesses }: Search): Promise<Stray[]> {
  const marked = await markedProcesses(taskId);
  const agent = await agentProcesses();
  const spared = new Set(helpers.filter((pid) => !agent.includes(pid)));
  for (const pid of spared)
    for (const child of marked.find((one) => one.pid === pid)?.children ?? []) spared.add(child);
  return marked
    .filter(({ pid }) => !spared.has(pid) && !agent.includes(pid))
    .map((stray) => ({ ...stray, isOfAgent: agent.includes(stray.parent) }));
}

/** A process that is ending has no arguments, and an agent's child that has yet to run a program has the agent's. */
const showsItsProgram = ({ argv, forked, isOfAgent }: Stray) => argv.some(Boolean) && !(forked && isOfAgent);

/** A helper that starts or ends during one look passes for a stray in it, so a stray must be in two looks in a row. */
export async function findStrays(search: Search): Promise<Stray[]> {
  let seen = await look(search);
  for (let looks = 1; seen.length > 0 && looks < MOST_LOOKS; looks++) {
    const earlier = seen.filter(showsItsProgram).map(({ pid }) => pid);
    await pause(BETWEEN_LOOKS_MS);
    seen = await look(search);
    const lasting = seen.filter((stray) => showsItsProgram(stray) && earlier.includes(stray.pid));
    if (lasting.length > 0) return lasting;
  }
  // Something starts one short process after another. Unless that is the agent, it is a command that restarts itself.
  return seen.filter(({ isOfAgent }) => !isOfAgent);
}
