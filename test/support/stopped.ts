import { spawnSync } from 'node:child_process';
import { onTestFinished } from 'vitest';

/** Sends SIGSTOP. Returns the function that resumes the process, which the end of the test calls too. */
export function stopProcess(pid) {
  const resume = () => {
    try {
      process.kill(pid, 'SIGCONT');
    } catch (error) {
      if (error.code !== 'ESRCH') throw error;
    }
  };
  process.kill(pid, 'SIGSTOP');
  onTestFinished(resume);
  return resume;
}

/** One that has ended and has yet to be reaped is not. */
export const isRunning = (pid) =>
  /^[^Z]/.test(spawnSync('ps', ['-o', 'stat=', '-p', `${pid}`], { encoding: 'utf8' }).stdout.trim());
