import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { execa } from 'execa';
import { pause } from '../../base/system/async.js';
import { signalProcess } from '../../base/system/processes.js';
import type { Config } from '../../core/config/config.js';
import { CsError, errorCode } from '../../protocol/errors.js';

export type NodeSettings = Config['nodes'][string];

export interface Target extends NodeSettings {
  name: string;
}

const options = (...settings: string[]) => settings.flatMap((setting) => ['-o', setting]);

// ssh keeps the first value that it is given, so these overrule ssh_args and the config. None touches host keys.
const UNATTENDED = [
  '-T',
  '-a',
  '-x',
  ...options('BatchMode=yes', 'RemoteCommand=none', 'ClearAllForwardings=yes', 'PermitLocalCommand=no'),
  // A master that the user has opened is used, but ending a link must not end the user's own sessions.
  ...options('ControlMaster=no'),
];
const CONNECT_SECONDS = 7;
/** For the login scripts to finish, once ssh has connected. */
const LOGIN_SCRIPTS_MS = 1500;
const KEPT_STDERR = 4096;
const STDERR_LAG_MS = 200;

export function destinationOf({ name, ssh }: Pick<Target, 'name' | 'ssh'>): string[] {
  if (!/^-|[\s\p{Cc}]/u.test(ssh)) return ['--', ssh];
  throw new CsError(
    'usage',
    `node "${name}": "${ssh}" is not an ssh destination; use [user@]host or an alias, and put options in ssh_args (--ssh-arg)`,
  );
}

/** What ssh is told where the user's own settings say nothing, and how long a login may then take. */
export interface Timing {
  args: string[];
  loginMs: number;
}

/** An option on the command line would overrule the user's config, so ssh is asked what that says. */
export async function timingFor(target: Target): Promise<Timing> {
  const asked = ['-G', ...target.ssh_args, ...destinationOf(target)];
  const { stdout = '' } = await execa('ssh', asked, {
    reject: false,
    stdin: 'ignore',
    timeout: 1000 * CONNECT_SECONDS,
  });
  const own = (name: string) => Number(stdout.match(new RegExp(`^${name} (\\d+)$`, 'm'))?.[1]) || undefined;
  const seconds = own('connecttimeout') ?? CONNECT_SECONDS;
  const args = options(`ConnectTimeout=${seconds}`, 'ServerAliveInterval=4', 'ServerAliveCountMax=2');
  return { args, loginMs: 1000 * Math.max(seconds, CONNECT_SECONDS) + LOGIN_SCRIPTS_MS };
}

export const sshArguments = (target: Target, command: string, timing: Timing): string[] => [
  ...[...UNATTENDED, ...target.ssh_args, ...timing.args],
  ...[...destinationOf(target), command],
];

/** A jump host's ssh gets none of the options, but with no terminal and no askpass it cannot ask either. */
export const sshVariables = (agent: string | undefined) => ({
  SSH_ASKPASS_REQUIRE: 'never',
  SSH_AUTH_SOCK: agent ?? process.env.SSH_AUTH_SOCK,
});

export interface SshEnding {
  code: number | null;
  stderr: string;
}

/** One ssh that can never ask a question. */
export class Ssh {
  readonly child: ChildProcessWithoutNullStreams;
  readonly ended: Promise<SshEnding>;
  private stderr = '';

  constructor(target: Target, command: string, agent: string | undefined, timing: Timing) {
    const env = { ...process.env, ...sshVariables(agent) };
    this.child = spawn('ssh', sshArguments(target, command, timing), { env, detached: true });
    this.child.stdin.on('error', () => {});
    this.child.stderr.setEncoding('utf8').on('data', (text) => {
      this.stderr = (this.stderr + text).slice(-KEPT_STDERR);
    });
    this.ended = this.ending();
  }

  /** Ends its proxy command too. */
  stop(): void {
    const { pid, exitCode, signalCode } = this.child;
    if (pid && exitCode === null && signalCode === null) signalProcess(-pid, 'SIGKILL');
  }

  private async ending(): Promise<SshEnding> {
    const { child } = this;
    const closed = new AbortController();
    child.on('close', () => closed.abort());
    try {
      const [code] = await once(child, 'exit');
      // A proxy or a master may hold the pipes open for longer.
      await pause(STDERR_LAG_MS, closed.signal);
      return { code, stderr: this.stderr };
    } catch (error) {
      return { code: null, stderr: `cannot run ssh: ${errorCode(error)}` };
    } finally {
      for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.destroy();
    }
  }
}
