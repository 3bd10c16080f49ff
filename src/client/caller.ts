import { refusedBySystem, unless } from '../base/system/expected.js';
import type { Caller } from '../protocol/frames.js';
import { enclosingTmuxSocket } from '../protocol/paths.js';

/** Who and where this process is, for the daemon of `tmuxSocket`. */
export function currentCaller(tmuxSocket: string, workspace?: string, env = process.env): Caller {
  return {
    // The directory may have been deleted, and a container's user may have no name.
    cwd: unless(refusedBySystem, () => process.cwd()) ?? env.PWD ?? '/',
    user:
      env.LOGNAME ||
      env.USER ||
      unless(refusedBySystem, () => process.getBuiltinModule('node:os').userInfo().username) ||
      'someone',
    workspace,
    inheritedWorkspace: env.CHAN_WORKSPACE_PATH || undefined,
    tabId: env.CHAN_SESSION_ID || undefined,
    sshAgent: env.SSH_AUTH_SOCK || undefined,
    pane: enclosingTmuxSocket(env) === tmuxSocket ? env.TMUX_PANE : undefined,
  };
}
