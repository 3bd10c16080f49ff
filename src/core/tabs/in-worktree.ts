import { mkdirSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { Git } from '../../base/git/git.js';
import { checkoutAround, projectOf, workingTreeOf } from '../../base/git/layout.js';
import { removeIfEmpty } from '../../base/git/removal.js';
import { checkBranchable, makeWorktree, type Project, projectAt, type Worktree } from '../../base/git/worktree.js';
import { KeyedMutex } from '../../base/system/async.js';
import type { Caller } from '../../protocol/frames.js';
import type { Call } from '../../protocol/handlers.js';
import type { Lifecycle } from './lifecycle.js';
import { nameInUse, type TabPlan, unusedName } from './plan.js';
import type { TabRegistry } from './registry.js';
import type { Tab } from './tab.js';
import { isWithin, workspaceOfDirectory } from './workspace.js';

interface Services {
  registry: TabRegistry;
  lifecycle: Lifecycle;
}

/** By project, so that a worktree is not removed just as another tab takes it. */
const checkouts = new KeyedMutex();
const releases = new WeakMap<Tab, Promise<string | undefined>>();

async function release(worktree: Worktree, project: Project, registry: TabRegistry): Promise<string | undefined> {
  const user = registry
    .all()
    .find(({ record, status }) => [record.cwd, status.cwd].some((dir) => isWithin(dir, worktree.path)));
  const reason = user ? `the tab "${user.name}" is in it` : await removeIfEmpty(worktree, project);
  return reason && `kept the worktree ${worktree.path} (branch ${worktree.branch}): ${reason}`;
}

/** Where the commit to start from is checked out: where the caller stands, unless it has named another place. */
function sourceDir({ cwd, workspace }: TabPlan, caller: Caller, placeIsNamed: boolean): string {
  const [own, planned] = [checkoutAround(caller.cwd), checkoutAround(cwd)];
  const byDefault = !placeIsNamed && !caller.workspace && planned?.root === workingTreeOf(workspace, caller.cwd);
  return byDefault && own?.project === workspace ? own.root : cwd;
}

/** Opens the tab in a git worktree of its own, at the place there that matches the plan's directory. */
export async function openInWorktree(
  { registry, lifecycle }: Services,
  plan: TabPlan,
  call: Pick<Call, 'id' | 'caller'>,
  placeIsNamed = false,
): Promise<{ tab: Tab; warning?: string }> {
  const planned = new Git(plan.cwd, plan.env);
  const source = planned.in(sourceDir(plan, call.caller, placeIsNamed));
  const project = projectAt(planned.in(workspaceOfDirectory(plan.cwd)));
  await checkBranchable(source);
  const below = await planned.run('rev-parse', '--show-prefix');
  return checkouts.run(project.dir, async () => {
    const taken = await lifecycle.naming(async () => lifecycle.namesIn(plan.workspace));
    const already = registry.live().find((tab) => tab.record.requestId === call.id);
    if (already) return { tab: already };
    const name = unusedName(plan.name, taken);
    if (name !== plan.name && !plan.renameIfTaken) throw nameInUse(plan.name);

    const occupied = registry.live().flatMap((tab) => tab.record.worktree?.path ?? []);
    const { behind, ...worktree } = await makeWorktree(name, source, project, occupied);
    const lag = `${behind} ${behind === 1 ? 'commit' : 'commits'} behind ${source.dir}`;
    const warning = `"${name}" is back in the kept worktree ${worktree.path}, which is ${lag}; merge or rebase there to catch up`;
    try {
      const cwd = resolve(worktree.path, below);
      mkdirSync(cwd, { recursive: true });
      const tab = await lifecycle.open({ ...plan, name, cwd, worktree }, call);
      return { tab, warning: behind > 0 ? warning : undefined };
    } catch (error) {
      await release(worktree, project, registry);
      throw error;
    }
  });
}

/** For a tab that has ended: removes its worktree once, however many ask. Returns a note if it was kept. */
export function releaseWorktree(tab: Tab, registry: TabRegistry): Promise<string | undefined> {
  const { worktree, env } = tab.record;
  if (!worktree) return Promise.resolve(undefined);
  const project = projectAt(new Git(projectOf(dirname(dirname(worktree.path))), env));
  const released = releases.get(tab) ?? checkouts.run(project.dir, () => release(worktree, project, registry));
  releases.set(tab, released);
  return released;
}

/** Closes tabs, and returns a note for each worktree that was kept. */
export async function closeTabs({ registry, lifecycle }: Services, tabs: Tab[], kill?: boolean): Promise<string[]> {
  await Promise.all(tabs.map((tab) => lifecycle.close(tab, kill)));
  const notes = await Promise.all(tabs.map((tab) => releaseWorktree(tab, registry)));
  return notes.filter((note) => note !== undefined);
}
