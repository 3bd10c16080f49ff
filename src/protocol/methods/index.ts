import type * as z from 'zod';
import { daemonMethods } from './daemon.js';
import { nodeMethods } from './node.js';
import { overviewMethods } from './overview.js';
import { peopleMethods } from './people.js';
import { queueMethods } from './queue.js';
import { shellMethods } from './shell.js';
import { tabMethods } from './tabs.js';
import { teamMethods } from './team.js';

export const methods = {
  ...daemonMethods,
  ...tabMethods,
  ...queueMethods,
  ...shellMethods,
  ...peopleMethods,
  ...teamMethods,
  ...overviewMethods,
  ...nodeMethods,
};

type Methods = typeof methods;

export type MethodName = keyof Methods;
export type Input<M extends MethodName> = z.input<Methods[M]['params']>;
export type Params<M extends MethodName> = z.output<Methods[M]['params']>;
export type Result<M extends MethodName> = NonNullable<Methods[M]['types']>['result'];
export type Event<M extends MethodName> = NonNullable<Methods[M]['types']>['event'];
