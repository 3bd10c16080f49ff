import { userInfo } from 'node:os';
import { execa } from 'execa';
import { findProgram } from '../../../base/system/files.js';
import type { Check } from './check.js';

const LOGIND = ['org.freedesktop.login1', '/org/freedesktop/login1', 'org.freedesktop.login1.Manager'];

/** logind is asked, not its files: drop-ins and each distribution's built-in default decide too. */
async function logindSettings(busctl: string): Promise<string[]> {
  const properties = ['KillUserProcesses', 'KillOnlyUsers', 'KillExcludeUsers'];
  const options = { reject: false, timeout: 5000, stdin: 'ignore', lines: true } as const;
  return (await execa(busctl, ['get-property', ...LOGIND, ...properties], options)).stdout;
}

/** busctl prints a list as `as 2 "one" "two"`. */
const usersIn = (line = '') => [...line.matchAll(/"([^"]*)"/g)].map(([, user]) => user);

/** Whether logging out would take the tmux server, and every tab, with it. */
export async function checkSystemd(): Promise<Check> {
  const name = 'logout';
  const busctl = findProgram('busctl');
  const [kills, only, excluded] = busctl ? await logindSettings(busctl) : [];
  if (!kills) return { name, status: 'ok', detail: 'no systemd-logind here to end tmux' };

  const { username } = userInfo();
  const spared = usersIn(excluded).includes(username) || (username === 'root' && usersIn(excluded).length === 0);
  const killed = !spared && (usersIn(only).length > 0 ? usersIn(only).includes(username) : kills === 'b true');
  if (!killed) return { name, status: 'ok', detail: 'systemd leaves tmux running' };
  const remedy = 'run `loginctl enable-linger`, and start tmux with `systemd-run --scope --user tmux`';
  return {
    name,
    status: 'warn',
    detail: `systemd kills your processes at logout (KillUserProcesses), tmux among them; ${remedy}`,
  };
}
