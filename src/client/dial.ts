import { closeSync, openSync, rmSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { dirname } from 'node:path';
import { pause } from '../base/system/async.js';
import { inheritable } from '../base/system/environment.js';
import { checkPrivateDir, listDir, makePrivateDir, readText } from '../base/system/files.js';
import { bundlePath, nodePath, templatePath } from '../base/system/installation.js';
import { CsError, errorCode } from '../protocol/errors.js';
import { daemonSocket, runtimeDir, startErrorFile } from '../protocol/paths.js';

const START_PATIENCE_MS = 30_000;
const DENIED = ['EPERM', 'EACCES', 'EROFS'];

function denied(error: unknown, where: string): unknown {
  if (!DENIED.includes(errorCode(error) ?? '')) return error;
  return new CsError(
    'failed',
    `access to ${where} is denied (${errorCode(error)}), as it is inside an agent's sandbox; use the MCP tools instead, such as send_to_subshell or ask_agent`,
  );
}

/** A connection to the daemon, or undefined when none is listening. */
export function dialIfRunning(tmuxSocket: string): Promise<Socket | undefined> {
  return new Promise((resolve, reject) => {
    const path = daemonSocket(tmuxSocket);
    const socket = connect(path);
    const failed = (error: Error) =>
      DENIED.includes(errorCode(error) ?? '') ? reject(denied(error, path)) : resolve(undefined);
    socket.once('error', failed).once('connect', () => {
      try {
        checkPrivateDir(dirname(path));
        resolve(socket.off('error', failed));
      } catch (error) {
        socket.destroy();
        reject(error);
      }
    });
  });
}

/** The daemon and tmux would otherwise hold a caller's `200>lockfile` or `>(pipe)` open for as long as they live. */
function coveringInherited(nothing: number): (number | 'ignore')[] {
  const open = listDir('/dev/fd').map(Number);
  return Array.from({ length: Math.max(2, ...open) + 1 }, (_, at) => (open.includes(at) ? nothing : 'ignore'));
}

/** Resolves with the supervisor's exit code. After a good start, that is only when the daemon stops. */
async function startDaemon(tmuxSocket: string): Promise<number | null> {
  const dir = runtimeDir(tmuxSocket);
  try {
    makePrivateDir(dirname(tmuxSocket));
    makePrivateDir(dir);
  } catch (error) {
    throw denied(error, dir);
  }
  checkPrivateDir(dir);
  rmSync(startErrorFile(tmuxSocket), { force: true });
  const { spawn } = await import('node:child_process');
  const command = [templatePath('supervisor.sh'), nodePath(), bundlePath('daemon'), tmuxSocket, dir];
  const nothing = openSync('/dev/null', 'r+');
  const supervisor = spawn('/bin/sh', command, {
    cwd: '/',
    detached: true,
    stdio: coveringInherited(nothing),
    env: inheritable(process.env),
  });
  closeSync(nothing);
  supervisor.unref();
  return new Promise((resolve, reject) => supervisor.on('exit', resolve).on('error', reject));
}

/** Connects to the daemon, starting it if need be. Of several started at once, all but one leave again. */
export async function dial(tmuxSocket: string): Promise<Socket> {
  let starting = false;
  let failure: unknown;
  const start = async () => {
    starting = true;
    const code = await startDaemon(tmuxSocket);
    starting = false;
    if (code === 0) return;
    const reason = readText(startErrorFile(tmuxSocket));
    throw new CsError(
      'failed',
      reason || `the daemon could not start (exit ${code}); reinstall cs-tmux, or run \`cs doctor\``,
    );
  };
  for (const deadline = Date.now() + START_PATIENCE_MS; Date.now() < deadline; await pause(15)) {
    const socket = await dialIfRunning(tmuxSocket);
    if (socket) return socket;
    if (failure) throw failure;
    if (!starting) {
      start().catch((error) => {
        failure = error;
      });
    }
  }
  throw new CsError('failed', `the daemon did not answer at ${daemonSocket(tmuxSocket)}; run \`cs doctor\``);
}
