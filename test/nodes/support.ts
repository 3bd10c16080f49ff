import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { Terminal } from '../support/attached-client.mjs';
import { CS, World } from '../support/index.js';
import { Sshd } from '../support/sshd.mjs';

/** Two machines for a file's tests: `here`, and `there` behind `sshd`. `setUp` may return what undoes it. */
export function twoMachines(setUp = async (_machines) => {}) {
  const machines = {};
  let undo;
  beforeAll(async () => {
    machines.here = new World({ env: { ONLY_HERE: 'leaked' } });
    machines.there = new World();
    machines.sshd = await Sshd.start(machines.there);
    undo = await setUp(machines);
  });
  afterAll(async () => {
    await undo?.();
    await machines.here.destroy();
    await machines.there.destroy();
    await machines.sshd?.stop();
  });
  return machines;
}

/** Starts `cs`, with `printed` holding its standard output so far. */
export function running(world, args, options = {}) {
  const command = { printed: '', done: world.run(args, options) };
  command.done.stdout.on('data', (text) => {
    command.printed += text;
  });
  return command;
}

/** Runs `cs` on a terminal, which then shows `[exit N]`: tmux 3.3a sometimes misses a pane's own exit code. */
export async function onTerminal(world, args, options = {}) {
  const argv = ['sh', '-c', '"$@"; echo "[exit $?]"; exec cat', 'sh', process.execPath, CS, ...args];
  const terminal = await Terminal.open(world, argv, options);
  onTestFinished(() => terminal.close());
  return terminal;
}
