import { join as shellJoin } from 'shlex';
import { CsError } from '../../protocol/errors.js';
import { oneLine } from '../../protocol/text.js';
import { NO_CS, NO_NODE } from './remote-command.js';
import type { SshEnding, Target } from './ssh.js';

/** Why a link could not be made. */
export class Unreachable extends CsError {
  /** `lasting`: trying again is no use until a person has acted. */
  constructor(
    name: string,
    readonly obstacle: string,
    readonly lasting = false,
  ) {
    super('failed', `cannot reach node "${name}": ${obstacle}`);
  }
}

const byHand = ({ ssh, ssh_args }: Target): string => `\`${shellJoin(['ssh', ...ssh_args, ssh])}\``;

export const installRemedy = ({ name, ssh, ssh_args }: Target): string =>
  `\`${shellJoin(['cs', 'node', 'add', name, '--ssh', ssh, ...ssh_args.map((arg) => `--ssh-arg=${arg}`), '--install'])}\``;

export const silent = (target: Target, ms: number): Unreachable =>
  new Unreachable(
    target.name,
    `no answer in ${ms / 1000} s; check that ${byHand(target)} reaches a prompt without asking or waiting`,
  );

/** Reads the cause from what ssh and the node's shell printed. */
export function diagnose(target: Target, { code, stderr }: SshEnding): Unreachable {
  const lines = stderr.split(/\r?\n/).filter((line) => line.trim());
  const quoted = (pattern: RegExp) => {
    const line = lines.findLast((text) => pattern.test(text));
    return line && oneLine(line).trim().slice(0, 200).replace(/\.$/, '');
  };
  const lasting = (problem: string) => new Unreachable(target.name, problem, true);
  const passing = (problem: string) => new Unreachable(target.name, problem);
  const ssh = byHand(target);

  if (code === 255) {
    if (quoted(/IDENTIFICATION HAS CHANGED|Host key for .* has changed/))
      return lasting(
        `its host key has changed; find out why before trusting it, then correct known_hosts as ${ssh} says`,
      );
    if (quoted(/Host key verification failed/))
      return lasting(`its host key is not known; run ${ssh} once, and check the fingerprint`);
    if (quoted(/Permission denied \(|Too many authentication failures/))
      return lasting(
        `it refused your key; add the key to its authorized_keys, or load it with ssh-add, until ${ssh} asks nothing`,
      );
    if (quoted(/Could not resolve hostname/))
      return passing(`${quoted(/Could not resolve/)?.replace(/^ssh: C/, 'c')}; check the name and your ssh config`);
  }
  if (quoted(/^cannot run ssh/)) return lasting('ssh cannot be run here; install the OpenSSH client');
  if (stderr.includes(NO_NODE))
    return lasting('it has no Node 20.19 or newer on its login PATH; install one there, or set `command` for the node');
  if (stderr.includes(NO_CS)) return lasting(`cs is not installed there; ${installRemedy(target)} copies it over`);
  if (code === 127 && target.command)
    return lasting(
      `\`${target.command}\` is not found there (${quoted(/./)}); correct \`command\`, or drop it and use --install`,
    );
  const own = quoted(/^cs: /);
  if (own) return passing(own.slice('cs: '.length));
  const cause =
    quoted(/./)?.replace(/^ssh: /, '') ?? (code === null ? 'the link was closed' : `ssh exited with ${code}`);
  return passing(`${cause}; check that the machine is up and that ${ssh} works`);
}
