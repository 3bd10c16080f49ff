import { spawn } from 'node:child_process';

const INHIBITORS = [
  ['caffeinate', '-i', '-s'],
  ['systemd-inhibit', '--what=sleep', '--who=cs', '--why=A run has work'],
];

/** Keeps the machine from sleeping until the returned function is called, or this process ends and `cat` with it. */
export function keepAwake(env: NodeJS.ProcessEnv): () => void {
  const children = INHIBITORS.map(([program = '', ...args]) =>
    // A system has one of them at most.
    spawn(program, [...args, 'cat'], { env, stdio: ['pipe', 'ignore', 'ignore'] }).on('error', () => {}),
  );
  return () => {
    for (const { stdin } of children) stdin.destroy();
  };
}
