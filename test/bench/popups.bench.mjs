import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { attachClient } from '../support/attached-client.mjs';
import { CS, until, World } from '../support/world.mjs';
import { median, timed, wholeProcess } from './measure.mjs';

const ROUNDS = 11;
/** A survey waits for a pause after the client's last key, and attaching counts as one. */
const TYPING_PAUSE_MS = 1500;

/** Follows the bytes that reach the terminal, as polling its screen would load the machine that is being timed. */
async function followOutput(world, terminal) {
  const fifo = `${world.root}/terminal-output`;
  await once(spawn('mkfifo', [fifo]), 'exit');
  const reader = spawn('cat', [fifo], { stdio: ['ignore', 'pipe', 'inherit'] });
  await terminal.tmux('pipe-pane', `exec cat > ${fifo}`);
  return (text) =>
    new Promise((resolve) => {
      let seen = '';
      const look = (chunk) => {
        seen += chunk;
        if (seen.includes(text)) resolve(reader.stdout.off('data', look));
      };
      reader.stdout.on('data', look);
    });
}

export default async function* () {
  const world = new World();
  const { pane } = await world.open('tab');
  const terminal = await attachClient(world, pane);
  try {
    const drawn = await followOutput(world, terminal);
    const attachedAt = Date.now();
    await until(() => Date.now() - attachedAt > TYPING_PAUSE_MS);
    const start = (...args) =>
      spawn(process.execPath, [CS, ...args], { env: world.env, cwd: world.work, stdio: 'ignore' });
    const popups = [
      {
        measure: 'Survey popup, from the command to its last row drawn',
        args: ['t', 'survey', '-t', 'tab', '--title', 'Ship?', '--option', 'Yes', '--option', 'No', 'It is **ready**.'],
        lastWord: 'dismiss',
        close: (caller) => caller.kill(),
      },
      {
        measure: 'Rich Prompt, from the command to its last row drawn',
        args: ['prompt', 'tab'],
        lastWord: 'history',
        close: () => terminal.press('Escape'),
      },
    ];
    for (const { measure, args, lastWord, close } of popups) {
      const [baselines, values] = [[], []];
      for (let round = 0; round < ROUNDS; round++) {
        baselines.push(await timed(wholeProcess(world, process.execPath, ['-e', '0'])));
        let caller;
        const open = () => {
          caller = start(...args);
          return drawn(lastWord);
        };
        values.push(await timed(open));
        await close(caller);
        await terminal.hides('┌');
      }
      yield { measure, value: median(values), baseline: median(baselines), against: '`node -e 0`', target: 10 };
    }
  } finally {
    await terminal.close();
    await world.destroy();
  }
}
