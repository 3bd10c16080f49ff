import type { TabRegistry } from '../../core/tabs/registry.js';
import { type Asker, selectTabs } from '../../core/tabs/select.js';
import type { Tab } from '../../core/tabs/tab.js';
import { workspaceOf } from '../../core/tabs/workspace.js';
import { isCsError } from '../../protocol/errors.js';
import type { Selector } from '../../protocol/methods/define.js';
import { type Place, type Pool, type Pools, poolIdOf } from '../pools/pools.js';

/** The queues that a selector means. A group has its pool too, whether or not that has had a message. */
export interface Selection {
  tabs: Tab[];
  pool?: Place & { id: string };
}

export function poolsInReach(pools: Pools, { caller, canSee }: Asker, all = false): Pool[] {
  const workspace = all || caller.everywhere ? undefined : workspaceOf(caller);
  return pools.all().filter((pool) => canSee(pool.id) && (workspace ?? pool.workspace) === pool.workspace);
}

export function selectQueues(registry: TabRegistry, pools: Pools, asker: Asker, selector: Selector): Selection {
  try {
    const tabs = selectTabs(registry, asker, selector);
    const { workspace, group } = tabs[0].record;
    const id = poolIdOf({ workspace, group });
    return { tabs, pool: selector.name || !asker.canSee(id) ? undefined : { id, workspace, group } };
  } catch (error) {
    // A pool outlives its members.
    const pool = poolsInReach(pools, asker).find(({ group, open }) => group === selector.group && open.size > 0);
    if (!pool || selector.name || !isCsError(error, 'no-match')) throw error;
    return { tabs: [], pool };
  }
}

export const idsOf = ({ tabs, pool }: Selection): string[] => [...tabs, ...(pool ? [pool] : [])].map(({ id }) => id);
