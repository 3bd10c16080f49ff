import { mkdirSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { Git } from '../../base/git/git.js';
import { checkBranchable, makeWorktree, removeIfEmpty, type Worktree } from '../../base/git/worktree.js';
import { KeyedMutex } from '../../base/system/async.js';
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

/** By main checkout, so that a worktree is not removed just as another tab takes it. */
const checkouts = new KeyedMutex();
const releases = new WeakMap<Tab, Promise<string | undefined>>();

async function release(worktree: Worktree, main: Git, registry: TabRegistry): Promise<string | undefined> {
  const user = registry
    .all()
    .find(({ record, status }) => [record.cwd, status.cwd].some((dir) => isWithin(dir, worktree.path)));
  const reason = user ? `the tab "${user.name}" is in it` : await removeIfEmpty(worktree, main);
  return reason && `kept the worktree ${worktree.path} (branch ${worktree.branch}): ${reason}`;
}

/** Opens the tab in a git worktree of its own, at the place there that matches the plan's directory. */
export async function openInWorktree(
  { registry, lifecycle }: Services,
  plan: TabPlan,
  call: Pick<Call, 'id' | 'caller'>,
): Promise<Tab> {
  const source = new Git(plan.cwd, plan.env);
  const main = source.in(workspaceOfDirectory(plan.cwd));
  await checkBranchable(source);
  const below = await source.run('rev-parse', '--show-prefix');
  return checkouts.run(main.dir, async () => {
    const taken = await lifecycle.naming(async () => lifecycle.namesIn(plan.workspace));
    const already = registry.live().find((tab) => tab.record.requestId === call.id);
    if (already) return already;
    const name = unusedName(plan.name, taken);
    if (name !== plan.name && !plan.renameIfTaken) throw nameInUse(plan.name);

    const occupied = registry.live().flatMap((tab) => tab.record.worktree?.path ?? []);
    const worktree = await makeWorktree(name, source, main, occupied);
    try {
      const cwd = resolve(worktree.path, below);
      mkdirSync(cwd, { recursive: true });
      return await lifecycle.open({ ...plan, name, cwd, worktree }, call);
    } catch (error) {
      await release(worktree, main, registry);
      throw error;
    }
  });
}

/** For a tab that has ended: removes its worktree once, however many ask. Returns a note if it was kept. */
export function releaseWorktree(tab: Tab, registry: TabRegistry): Promise<string | undefined> {
  const { worktree, env } = tab.record;
  if (!worktree) return Promise.resolve(undefined);
  const main = new Git(dirname(dirname(worktree.path)), env);
  const released = releases.get(tab) ?? checkouts.run(main.dir, () => release(worktree, main, registry));
  releases.set(tab, released);
  return released;
}

/** Closes tabs, and returns a note for each worktree that was kept. */
export async function closeTabs({ registry, lifecycle }: Services, tabs: Tab[], kill?: boolean): Promise<string[]> {
  await Promise.all(tabs.map((tab) => lifecycle.close(tab, kill)));
  const notes = await Promise.all(tabs.map((tab) => releaseWorktree(tab, registry)));
  return notes.filter((note) => note !== undefined);
}
