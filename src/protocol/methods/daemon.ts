import * as z from 'zod';
import { method } from './define.js';

export interface DaemonStatus {
  pid: number;
  version: string;
  started_at: string;
  tmux_socket: string;
  state_dir: string;
  tabs: number;
  /** Files that could not be read, in the place they were moved to. */
  damaged: string[];
  /** Why it refuses every other request. */
  fault?: string;
  /** Of patterns that it has given up on. Some are slow only on a certain screen. */
  profile_faults?: string[];
}

export const daemonMethods = {
  'daemon.status': method(z.object({})).returns<DaemonStatus>(),
  'daemon.stop': method(z.object({})).returns<{ pid: number }>(),
};
