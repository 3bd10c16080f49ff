import { realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';

type Env = NodeJS.ProcessEnv;

/** Leaves room for a file name within the 104 bytes that macOS allows a socket's path. */
const MAX_RUNTIME_DIR_BYTES = 84;

export const userId = (): number => process.getuid?.() ?? 0;

/** Resolves symlinks as far as the path exists, so that one place has one name. */
export function canonical(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return dirname(path) === path ? path : join(canonical(dirname(path)), basename(path));
  }
}

/** The server of the pane this process runs in. */
export function enclosingTmuxSocket(env: Env = process.env): string | undefined {
  return env.TMUX ? canonical(env.TMUX.replace(/,[^,]*,[^,]*$/, '')) : undefined;
}

export function tmuxSocket(env: Env = process.env): string {
  if (env.CS_TMUX_SOCKET) return canonical(resolve(env.CS_TMUX_SOCKET));
  return enclosingTmuxSocket(env) ?? canonical(join(env.TMUX_TMPDIR || '/tmp', `tmux-${userId()}`, 'default'));
}

/** FNV-1a, because loading node:crypto would slow every command. */
export function shortHash(text: string): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(text)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return hash.toString(36);
}

/** Beside tmux's socket, so that cron, SSH and a login shell all find the same daemon. */
export function runtimeDir(socket: string): string {
  const beside = `${socket}.cs`;
  return Buffer.byteLength(beside) <= MAX_RUNTIME_DIR_BYTES ? beside : `/tmp/cs-tmux-${userId()}/${shortHash(socket)}`;
}

export const daemonSocket = (socket: string): string => join(runtimeDir(socket), 'daemon.sock');

/** Where a daemon that could not start leaves the reason. */
export const startErrorFile = (socket: string): string => join(runtimeDir(socket), 'start-error');

function xdgDir(value: string | undefined, fallback: string): string {
  return join(value && isAbsolute(value) ? value : join(homedir(), fallback), 'cs-tmux');
}

export const configFile = (): string => join(xdgDir(process.env.XDG_CONFIG_HOME, '.config'), 'config.toml');

/** Holds a state folder for each machine and tmux socket. */
export const stateRoot = (): string => xdgDir(process.env.XDG_STATE_HOME, '.local/state');

/** Holds each task's worktree, unless the config has `task_dir`. */
export const dataRoot = (): string => xdgDir(process.env.XDG_DATA_HOME, '.local/share');

export function expandHome(path: string): string {
  return path === '~' || path.startsWith('~/') ? join(homedir(), path.slice(1)) : path;
}
