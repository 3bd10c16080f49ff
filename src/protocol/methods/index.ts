import type * as z from 'zod';
import { branchMethods } from './branches.js';
import { daemonMethods } from './daemon.js';
import { dialogMethods } from './dialogs.js';
import { draftMethods, promptMethods } from './drafts.js';
import { eventMethods } from './events.js';
import { execMethods } from './exec.js';
import { fileMethods } from './files.js';
import { historyMethods } from './history.js';
import { logMethods } from './log.js';
import { nodeRunMethods } from './node-runs.js';
import { nodeMethods } from './nodes.js';
import { profileMethods } from './profiles.js';
import { queueMethods } from './queue.js';
import { reportMethods } from './report.js';
import { restoreMethods } from './restore.js';
import { runMethods } from './runs.js';
import { steeringMethods } from './steering.js';
import { subshellMethods } from './subshells.js';
import { surveyMethods } from './surveys.js';
import { tabMethods } from './tabs.js';
import { taskMethods } from './tasks.js';
import { teamMethods } from './team.js';

export const methods = {
  ...daemonMethods,
  ...tabMethods,
  ...queueMethods,
  ...steeringMethods,
  ...taskMethods,
  ...runMethods,
  ...historyMethods,
  ...execMethods,
  ...logMethods,
  ...subshellMethods,
  ...fileMethods,
  ...surveyMethods,
  ...dialogMethods,
  ...draftMethods,
  ...promptMethods,
  ...branchMethods,
  ...profileMethods,
  ...teamMethods,
  ...restoreMethods,
  ...eventMethods,
  ...reportMethods,
  ...nodeMethods,
  ...nodeRunMethods,
};

type Methods = typeof methods;

export type MethodName = keyof Methods;
export type Input<M extends MethodName> = z.input<Methods[M]['params']>;
export type Params<M extends MethodName> = z.output<Methods[M]['params']>;
export type Result<M extends MethodName> = NonNullable<Methods[M]['types']>['result'];
export type Event<M extends MethodName> = NonNullable<Methods[M]['types']>['event'];
