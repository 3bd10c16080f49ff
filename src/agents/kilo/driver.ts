import type { Driver } from '../driver.js';
import { driverFor } from '../opencode/driver.js';

export const kilo: Driver = {
  ...driverFor({ name: 'kilo', topic: /^Kilo CLI \| (.+?)(\.\.\.|…)?$/, logo: '▀▀  ▀▀ ▀▀▀▀▀▀' }),
  // Kilo asks whether to go on when a folder's first snapshot takes 10 s. Unasked, it gives that up after two minutes.
  worktreeEnv: { KILO_SNAPSHOT_TRACK_TIMEOUT_MS: '3600000' },
};
