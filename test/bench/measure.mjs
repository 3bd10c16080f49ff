import { spawnSync } from 'node:child_process';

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
  const { status, stderr } = spawnSync(program, args, { env: world.env, cwd: world.work });
  if (status !== 0) throw new Error(`${program} ${args.join(' ')} exited ${status}: ${stderr}`);
};
