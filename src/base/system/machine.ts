import { readlinkSync } from 'node:fs';
import { hostname, uptime } from 'node:os';
import { execa } from 'execa';
import { shortHash } from '../../protocol/paths.js';
import { refusedBySystem, unless } from './expected.js';
import { findProgram, readText } from './files.js';

/** Where a process runs. Each is a hash, so that it fits in a file's name and gives no id away. */
export interface Machine {
  /** Stays the same on any network, and after a reboot where the system has such an id. */
  id: string;
  host: string;
  /** Differs after a reboot, and between containers. */
  boot: string;
}

export const hostName = (): string => hostname().split('.')[0] ?? '';

export const bootedAt = (): number => Date.now() - 1000 * uptime();

async function macHardwareId(): Promise<string | undefined> {
  const ioreg = findProgram('ioreg', `/usr/sbin:${process.env.PATH}`);
  if (!ioreg) return undefined;
  const { stdout } = await execa(ioreg, ['-rd1', '-c', 'IOPlatformExpertDevice'], { reject: false, timeout: 10_000 });
  return stdout?.match(/"IOPlatformUUID" = "(.+)"/)?.[1];
}

export async function thisMachine(): Promise<Machine> {
  const bootId = readText('/proc/sys/kernel/random/boot_id');
  const container = unless(refusedBySystem, () => readlinkSync('/proc/self/ns/pid'));
  const id = readText('/etc/machine-id')?.trim() || (await macHardwareId()) || bootId || hostName();
  return { id: shortHash(id), host: shortHash(hostName()), boot: shortHash(`${bootId} ${container}`) };
}
