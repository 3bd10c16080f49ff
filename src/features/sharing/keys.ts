import { createHash } from 'node:crypto';
import { join as shellJoin } from 'shlex';
import { csCommand } from '../../base/system/installation.js';
import { CsError } from '../../protocol/errors.js';

interface PublicKey {
  type: string;
  base64: string;
  fingerprint: string;
}

const KEY_LINE = /^((?:ssh|ecdsa|sk)-[\w@.-]+)[ \t]+([A-Za-z0-9+/]+={0,2})(?:[ \t].*)?$/;

/** A key is a series of fields, each after its length, of which the first is its type. */
function isWhole(type: string, blob: Buffer): boolean {
  const fields: Buffer[] = [];
  let at = 0;
  for (; at + 4 <= blob.length; at += 4 + blob.readUInt32BE(at))
    fields.push(blob.subarray(at + 4, at + 4 + blob.readUInt32BE(at)));
  return at === blob.length && fields.length > 1 && fields[0]?.toString() === type;
}

/** Takes the key alone: options or a second line in the file must not reach authorized_keys. */
export function parsePublicKey(text: string): PublicKey {
  const refusal = (problem: string) => new CsError('usage', `the key file ${problem}`);
  if (text.includes('PRIVATE KEY')) throw refusal('is a private key, which the guest should keep; use its .pub file');
  if (text.includes('BEGIN SSH2 PUBLIC KEY'))
    throw refusal('is in the SSH2 format; convert it with `ssh-keygen -i -f FILE`');
  const lines = text.split('\n').flatMap((line) => (/^\s*(#|$)/.test(line) ? [] : line.trim()));
  if (lines.length > 1) throw refusal(`has ${lines.length} lines; pass one key, on one line, at a time`);
  const [, type = '', base64 = ''] = lines[0]?.match(KEY_LINE) ?? [];
  const blob = Buffer.from(base64, 'base64');
  if (!isWhole(type, blob)) throw refusal('is not an OpenSSH public key; use a file such as id_ed25519.pub');
  return {
    type,
    base64,
    fingerprint: `SHA256:${createHash('sha256').update(blob).digest('base64').replace(/=+$/, '')}`,
  };
}

/** The line that lets this key run `cs link` as that guest, and nothing else. */
export function authorizedKeysLine(guest: string, key: PublicKey, tmuxSocket: string): string {
  const command = shellJoin([
    ...csCommand(),
    'link',
    '--guest',
    guest,
    '--key',
    key.fingerprint,
    '--socket',
    tmuxSocket,
  ]);
  if (/[\p{Cc}\\]/u.test(command))
    throw new CsError('failed', 'the path of cs or of the tmux socket cannot be quoted for sshd; use a plainer one');
  return `restrict,command="${command.replaceAll('"', '\\"')}" ${key.type} ${key.base64} cs-guest-${guest}`;
}
