// usage: daemon.mjs TMUX_SOCKET. templates/supervisor.sh runs it, and reads its exit code.

import { writeFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { isAgentMarker } from '../agents/drivers.js';
import { logTo, report } from '../base/system/diagnostics.js';
import { toWireError } from '../protocol/errors.js';
import { startErrorFile } from '../protocol/paths.js';

// By default V8 lets the heap grow to four times what is in use before it collects.
setFlagsFromString('--heap-growing-percent=30');
// Optimising SQLite's code would take 40 MB more. This must be set before it is loaded.
setFlagsFromString('--liftoff-only');

// The tmux server would pass them on to the panes that people open.
for (const name of Object.keys(process.env).filter(isAgentMarker)) delete process.env[name];

const COULD_NOT_START = 3;
const CRASHED = 70;

const [tmuxSocket = ''] = process.argv.slice(2);
let ready = false;

function fail(error: unknown): never {
  try {
    if (ready) report('crashed', error);
    else writeFileSync(startErrorFile(tmuxSocket), toWireError(error).message, { mode: 0o600 });
  } finally {
    process.exit(ready ? CRASHED : COULD_NOT_START);
  }
}

process.on('uncaughtException', fail);
process.on('unhandledRejection', (error) => report('unhandled', error));

const { runDaemon } = await import('./daemon.js').catch(fail);
await runDaemon(tmuxSocket, (core) => {
  ready = true;
  logTo(core.dirs.state);
}).catch(fail);
process.exit(0);
