// The daemon's process. templates/supervisor.sh reads its exit code.

import { writeFileSync } from 'node:fs';
import { isAgentMarker } from '../agents/drivers.js';
import { logTo, report } from '../base/system/diagnostics.js';
import { toWireError } from '../protocol/errors.js';
import { startErrorFile } from '../protocol/paths.js';
import { runDaemon } from './daemon.js';

// Removes agents' marker variables, which the tmux server would pass on to new panes.
for (const name of Object.keys(process.env).filter(isAgentMarker)) delete process.env[name];

const COULD_NOT_START = 3;
const START_AGAIN = 70;

const [tmuxSocket = ''] = process.argv.slice(2);
let ready = false;

function fail(error: unknown): never {
  try {
    if (ready) report('crashed', error);
    else writeFileSync(startErrorFile(tmuxSocket), toWireError(error).message, { mode: 0o600 });
  } finally {
    process.exit(ready ? START_AGAIN : COULD_NOT_START);
  }
}

process.on('uncaughtException', fail);
process.on('unhandledRejection', (error) => report('unhandled', error));

runDaemon(tmuxSocket, (core) => {
  ready = true;
  logTo(core.dirs.state);
}).then((end) => process.exit(end === 'again' ? START_AGAIN : 0), fail);
