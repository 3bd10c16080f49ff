import { projectOf } from '../../base/git/layout.js';
import { unusedName } from './plan.js';
import type { TabRegistry } from './registry.js';

/** Format 1 took a git folder, such as `project/.bare`, for the workspace of its worktrees. */
export function moveTabsToProjects(registry: TabRegistry): void {
  for (const tab of registry.all()) {
    const workspace = projectOf(tab.record.workspace);
    if (workspace === tab.record.workspace) continue;
    const taken = registry.live().flatMap(({ name, record }) => (record.workspace === workspace ? name : []));
    tab.note({ workspace, name: unusedName(tab.name, taken) });
  }
}

/** As `projectOf`, for the many receipts or prompts that name a few workspaces. */
export function cachedProjectOf(): (workspace: string) => string {
  const known = new Map<string, string>();
  return (workspace) => {
    const project = known.get(workspace) ?? projectOf(workspace);
    known.set(workspace, project);
    return project;
  };
}
