import { mkdirSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { Git } from '../../base/git/git.js';
import { checkoutAround, projectOf, workingTreeOf } from '../../base/git/layout.js';
import { removeIfEmpty } from '../../base/git/removal.js';
import { setUp } from '../../base/git/set-up.js';
import { checkBranchable, makeWorktree, type Project, projectAt, type Worktree } from '../../base/git/worktree.js';
import { KeyedMutex } from '../../base/system/async.js';
import type { Caller } from '../../protocol/frames.js';
import type { Call } from '../../protocol/handlers.js';
import type { ConfigFile } from '../config/config.js';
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
export const checkouts = new KeyedMutex();
/** By worktree, so that none is removed while a task's work is being committed in it. */
export const worktreeUse = new KeyedMutex();
/** By path, the worktrees that are being set up, which may take minutes. */
const opening = new Map<string, { name: string; workspace: string }>();
const releases = new WeakMap<Tab, Promise<string | undefined>>();

/** The name of a tab that is in that worktree, or is about to be. */
export const userOf = (path: string, registry: TabRegistry): string | undefined =>
  registry.all().find(({ record, status }) => [record.cwd, status.cwd].some((dir) => isWithin(dir, path)))?.name ??
  opening.get(path)?.name;

async function release(worktree: Worktree, project: Project, registry: TabRegistry): Promise<string | undefined> {
  const user = userOf(worktree.path, registry);
  const reason = user ? `the tab "${user}" is in it` : await removeIfEmpty(worktree, project);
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
  { registry, lifecycle, config }: Services & { config: ConfigFile },
  plan: TabPlan,
  call: Pick<Call, 'id' | 'caller'>,
  { placeIsNamed = false, setUpCommand }: { placeIsNamed?: boolean; setUpCommand?: string } = {},
): Promise<{ tab: Tab; warning?: string }> {
  const planned = new Git(plan.cwd, plan.env);
  const source = planned.in(sourceDir(plan, call.caller, placeIsNamed));
  const project = projectAt(planned.in(workspaceOfDirectory(plan.cwd)));
  await checkBranchable(source);
  const below = await planned.run('rev-parse', '--show-prefix');
  const made = await checkouts.run(project.dir, async () => {
    const taken = await lifecycle.naming(async () => lifecycle.namesIn(plan.workspace));
    const already = registry.live().find((tab) => tab.record.requestId === call.id);
    if (already) return { tab: already };
    const beside = [...opening.values()].filter(({ workspace }) => workspace === plan.workspace);
    const name = unusedName(plan.name, [...taken, ...beside.map((other) => other.name)]);
    if (name !== plan.name && !plan.renameIfTaken) throw nameInUse(plan.name);

    const occupied = [...registry.live().flatMap((tab) => tab.record.worktree?.path ?? []), ...opening.keys()];
    const worktree = await makeWorktree(name, source, project, occupied);
    opening.set(worktree.path, { name, workspace: plan.workspace });
    return { name, ...worktree };
  });
  if (made.tab) return { tab: made.tab };

  const { name, behind, ...worktree } = made;
  const lag = `${behind} ${behind === 1 ? 'commit' : 'commits'} behind ${source.dir}`;
  const warning = `"${name}" is back in the kept worktree ${worktree.path}, which is ${lag}; merge or rebase there to catch up`;
  try {
    const top = source.in(checkoutAround(source.dir)?.root ?? source.dir);
    await setUp(planned.in(worktree.path), top, setUpCommand ?? config.read().worktree_setup);
    const cwd = resolve(worktree.path, below);
    mkdirSync(cwd, { recursive: true });
    const tab = await lifecycle.open({ ...plan, name, cwd, worktree }, call);
    return { tab, warning: behind > 0 ? warning : undefined };
  } catch (error) {
    opening.delete(worktree.path);
    await checkouts.run(project.dir, () => release(worktree, project, registry));
    throw error;
  } finally {
    opening.delete(worktree.path);
  }
}

/** For a tab that has ended: removes its worktree once, however many ask. Returns a note if it was kept. */
export function releaseWorktree(tab: Tab, registry: TabRegistry): Promise<string | undefined> {
  const { worktree, env } = tab.record;
  if (!worktree) return Promise.resolve(undefined);
  const project = projectAt(new Git(projectOf(dirname(dirname(worktree.path))), env));
  const released =
    releases.get(tab) ??
    worktreeUse.run(worktree.path, () => checkouts.run(project.dir, () => release(worktree, project, registry)));
  releases.set(tab, released);
  return released;
}

/** Closes tabs, and returns a note for each worktree that was kept. */
export async function closeTabs({ registry, lifecycle }: Services, tabs: Tab[], kill?: boolean): Promise<string[]> {
  await Promise.all(tabs.map((tab) => lifecycle.close(tab, kill)));
  const notes = await Promise.all(tabs.map((tab) => releaseWorktree(tab, registry)));
  return notes.filter((note) => note !== undefined);
}
