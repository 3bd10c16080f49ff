import type { Clock } from '../../base/system/clock.js';
import type { Lifecycle } from '../../core/tabs/lifecycle.js';
import type { WorkServices } from '../queue/services.js';
import type { BranchStore } from '../worktrees/branch-store.js';
import type { RunStore } from './run.js';

export interface RunServices extends WorkServices {
  clock: Clock;
  lifecycle: Lifecycle;
  branches: BranchStore;
  runStore: RunStore;
}
