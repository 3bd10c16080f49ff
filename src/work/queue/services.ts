import type { ConfigFile } from '../../core/config/config.js';
import type { Ledger } from '../../core/messages/ledger.js';
import type { LoopGuard } from '../../core/messages/loop-guard.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import type { Queues } from '../../core/turns/queues.js';
import type { Dispatcher } from '../pools/dispatcher.js';
import type { Members } from '../pools/members.js';
import type { Pools } from '../pools/pools.js';
import type { TaskControl } from '../tasks/control.js';
import type { Dependencies } from '../tasks/dependencies.js';
import type { Health } from '../tasks/health.js';
import type { Prompts } from '../tasks/prompts.js';
import type { TaskLedger } from '../tasks/task-ledger.js';
import type { Receipts } from './receipts.js';
import type { Waits } from './waits.js';

export interface WorkServices {
  config: ConfigFile;
  registry: TabRegistry;
  ledger: Ledger;
  queues: Queues;
  loops: LoopGuard;
  tasks: TaskLedger;
  prompts: Prompts;
  control: TaskControl;
  dependencies: Dependencies;
  health: Health;
  pools: Pools;
  members: Members;
  dispatcher: Dispatcher;
  receipts: Receipts;
  waits: Waits;
}
