import { spawnSync } from 'node:child_process';
import { readFileSync, watch } from 'node:fs';

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

export async function timed(task) {
  const start = performance.now();
  await task();
  return performance.now() - start;
}

/** Runs the tasks in turn, so that a change in the machine's load reaches each alike. Returns their median times. */
export async function medians(rounds, tasks, between = () => {}) {
  const samples = tasks.map(() => []);
  for (let round = -2; round < rounds; round++) {
    for (const [index, task] of tasks.entries()) {
      const ms = await timed(() => task(round));
      if (round >= 0) samples[index].push(ms);
      await between();
    }
  }
  return samples.map(median);
}

/** A task that runs a whole process in `world`, and throws if it fails. */
export const wholeProcess = (world, program, args) => () => {
  const { status, stderr } = spawnSync(program, args, { env: world.env, cwd: world.work, maxBuffer: 2 ** 26 });
  if (status !== 0) throw new Error(`${program} ${args.join(' ')} exited ${status}: ${stderr}`);
};

/** The baseline for a write: one tmux process that types a key. */
export const sendKeys = (world, pane) =>
  wholeProcess(world, 'tmux', ['-S', world.socket, 'send-keys', '-t', pane, 'x']);

export const SEND_KEYS = 'one `tmux send-keys`';

export async function inWorld(world, task) {
  try {
    return await task(world);
  } finally {
    await world.destroy();
  }
}

/** Resolves when the file next grows. */
export function nextByteIn(file) {
  return new Promise((resolve) => {
    const watcher = watch(file, () => resolve(watcher.close()));
  });
}

export const residentMb = (pid) => Number(spawnSync('ps', ['-o', 'rss=', '-p', String(pid)]).stdout) / 1024;

/** Processor time of a process and the children that it has reaped, from Linux's /proc. */
export function cpuMs(pid) {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return 10 * stat.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0);
}
