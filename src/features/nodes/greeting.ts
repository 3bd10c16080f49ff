import { PROTOCOL, VERSION } from '../../protocol/version.js';

/** The first thing that `cs link` prints. Every version must keep its form, so that unlike ones can refuse each other. */
export const greeting = (): string => `\ncs-tmux link protocol ${PROTOCOL} version ${VERSION}\n`;

/** Finds the greeting among whatever the login scripts printed. */
export function findGreeting(output: string): { protocol: number; version: string } | undefined {
  const [, protocol, version] = output.match(/\ncs-tmux link protocol (\d+) version ([\w.+-]+)\n/) ?? [];
  return version ? { protocol: Number(protocol), version } : undefined;
}
