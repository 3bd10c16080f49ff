import { inheritedByTab } from '../../agents/drivers.js';
import { unless } from '../../base/system/expected.js';
import { isCsError } from '../../protocol/errors.js';
import type { Config } from '../config/config.js';
import { isShellTab } from './command-line.js';
import type { TabRecord } from './record.js';
import { beginning, type Opening, resuming } from './resumption.js';
import type { Tab } from './tab.js';
import { checkAllowed, existingDirectory } from './workspace.js';

type Env = Record<string, string>;

/** These name sockets and displays of one login, which may have ended. */
const LOGIN_VARIABLE =
  /^(SSH_(AUTH_SOCK|AGENT_PID|CONNECTION|CLIENT|TTY)|(WAYLAND_)?DISPLAY|XAUTHORITY|DBUS_SESSION_BUS_ADDRESS|XDG_(RUNTIME_DIR|SESSION_ID)|KRB5CCNAME)$/;

/** The tab's environment, with the caller's login in place of the one that it was opened from. */
export function withLoginOf(callerEnv: Env, { env, chosenEnv = [] }: TabRecord): Env {
  const login = Object.entries(callerEnv).filter(([name]) => LOGIN_VARIABLE.test(name) && !chosenEnv.includes(name));
  return { ...env, ...Object.fromEntries(login) };
}

/** An adopted pane's environment was never known, so it gets the whole of the caller's. */
export const environmentAfterLoss = (record: TabRecord, callerEnv: Env | undefined): Env =>
  record.adopted ? inheritedByTab(callerEnv ?? process.env) : withLoginOf(callerEnv ?? {}, record);

/** A command that ran to its end is not run again: it may have been a deployment. */
function hadEnded(record: TabRecord): boolean {
  const { exit, terminatedAt, conversation, harness } = record;
  if (!exit) return false;
  // Shells and agents may answer a shutdown's signal with 0.
  return !!exit.settled || !!terminatedAt || (exit.code === 0 && !isShellTab(record) && !conversation && !harness);
}

/** The launch that reopens a tab lost with its tmux server. `others` are the other tabs. */
export function reopening(tab: Tab, { profiles, allow_dirs }: Config, others: TabRecord[]): Opening {
  const { record } = tab;
  if (hadEnded(record))
    return { args: [], resumed: false, endsWith: record.exit?.code ?? 1, conversation: record.conversation };
  const { lastCwd, conversation } = record;
  const usable = (dir: string) => unless(isCsError, () => checkAllowed(existingDirectory(dir, '/'), allow_dirs) ?? dir);
  const opening = conversation?.left
    ? { ...beginning(record, profiles), conversation }
    : resuming(tab, profiles, others);
  return { ...opening, cwd: record.visit?.cwd ?? (lastCwd && usable(lastCwd)) };
}
