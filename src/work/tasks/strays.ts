// Finds what a task's commands have left running, among the short-lived helpers that agents start at any time.
import { pause } from '../../base/system/async.js';
import { markedProcesses, withDescendants } from '../../base/system/process-marks.js';
import type { Entry } from '../../base/system/process-table.js';
import { signalProcess } from '../../base/system/processes.js';

export type Stray = Entry & { isOfAgent: boolean };

interface Search {
  taskId: string;
  /** What ran before the task's first turn. These are spared, with all that they start. */
  helpers: number[];
  agentProcesses(): Promise<number[]>;
}

const BETWEEN_LOOKS_MS = 100;
const MOST_LOOKS = 10;

async function look({ taskId, helpers, agentProcesses }: Search): Promise<{ underAgent: Stray[]; detached: Stray[] }> {
  const marked = await markedProcesses(taskId);
  const agent = await agentProcesses();
  const apartFromAgent = helpers.filter((pid) => !agent.includes(pid));
  const spared = withDescendants(apartFromAgent, marked);
  const family = withDescendants(agent, marked);
  const others = marked
    .filter(({ pid }) => !spared.has(pid) && !agent.includes(pid) && signalProcess(pid, 0))
    .map((stray) => ({ ...stray, isOfAgent: agent.includes(stray.parent) }));
  return {
    underAgent: others.filter(({ pid }) => family.has(pid)),
    detached: others.filter(({ pid }) => !family.has(pid)),
  };
}

/** A process that is ending has no arguments, and an agent's child that has yet to run a program has the agent's. */
const showsItsProgram = ({ argv, forked, isOfAgent }: Stray) => argv.some(Boolean) && !(forked && isOfAgent);

const inBoth = (earlier: Stray[], later: Stray[]) => later.filter(({ pid }) => earlier.some((one) => one.pid === pid));

/**
 * A helper that starts or ends during one look passes for a stray in it, so what is under the agent must be in two.
 * What has left the agent counts at once, as it may be in another process by the next look.
 */
export async function findStrays(search: Search): Promise<Stray[]> {
  const looks: Stray[][] = [];
  for (;;) {
    const { underAgent, detached } = await look(search);
    const lasting = inBoth(looks.at(-1)?.filter(showsItsProgram) ?? [], underAgent.filter(showsItsProgram));
    if (detached.length > 0 || lasting.length > 0 || underAgent.length === 0) return [...detached, ...lasting];
    if (looks.push(underAgent) === MOST_LOOKS) return looks.reduce(inBoth);
    await pause(BETWEEN_LOOKS_MS);
  }
}
