import { mkdirSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { Git } from '../../base/git/git.js';
import { checkoutAround, projectOf, workingTreeOf } from '../../base/git/layout.js';
import type { ConfigFile } from '../../core/config/config.js';
import type { Lifecycle } from '../../core/tabs/lifecycle.js';
import { nameInUse, type TabPlan, unusedName } from '../../core/tabs/plan.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import type { Tab } from '../../core/tabs/tab.js';
import { isWithin, workspaceOfDirectory } from '../../core/tabs/workspace.js';
import type { Caller } from '../../protocol/frames.js';
import type { Call } from '../../protocol/handlers.js';
import type { BranchStore } from './branch-store.js';
import { checkBranchable, checkouts, type Project, projectAt } from './project.js';
import { removeIfEmpty } from './removal.js';
import { setUp } from './set-up.js';
import { makeWorktree, type Worktree } from './tab-worktree.js';

interface Services {
  registry: TabRegistry;
  lifecycle: Lifecycle;
  config: ConfigFile;
  branches: BranchStore;
  /** Whether a task still works in that worktree. */
  hasTask(path: string): boolean;
}

/** Where the commit to start from is checked out: where the caller stands, unless it has named another place. */
function sourceDir({ cwd, workspace }: TabPlan, caller: Caller, placeIsNamed: boolean): string {
  const [own, planned] = [checkoutAround(caller.cwd), checkoutAround(cwd)];
  const byDefault = !placeIsNamed && !caller.workspace && planned?.root === workingTreeOf(workspace, caller.cwd);
  return byDefault && own?.project === workspace ? own.root : cwd;
}

export class TabWorktrees {
  /** The worktrees being set up, by path. Set-up may take minutes. */
  private readonly opening = new Map<string, { name: string; workspace: string }>();
  private readonly releases = new WeakMap<Tab, Promise<string | undefined>>();

  constructor(private readonly services: Services) {}

  /** The name of a tab that is in that worktree, or is about to be. */
  userOf(path: string): string | undefined {
    const isInside = ({ record, status }: Tab) => [record.cwd, status.cwd].some((dir) => isWithin(dir, path));
    return this.services.registry.all().find(isInside)?.name ?? this.opening.get(path)?.name;
  }

  /** Opens the tab in a git worktree of its own, at the place there that matches the plan's directory. */
  async open(
    plan: TabPlan,
    call: Pick<Call, 'id' | 'caller'>,
    { placeIsNamed = false, setUpCommand }: { placeIsNamed?: boolean; setUpCommand?: string } = {},
  ): Promise<{ tab: Tab; warning?: string }> {
    const { registry, lifecycle, config, branches } = this.services;
    const planned = new Git(plan.cwd, plan.env);
    const source = planned.in(sourceDir(plan, call.caller, placeIsNamed));
    const project = await projectAt(planned.in(workspaceOfDirectory(plan.cwd)), branches);
    await checkBranchable(source);
    const below = await planned.run('rev-parse', '--show-prefix');
    const made = await checkouts.run(project.dir, async () => {
      const taken = await lifecycle.naming(async () => lifecycle.namesIn(plan.workspace));
      const already = registry.live().find((tab) => tab.record.requestId === call.id);
      if (already) return { tab: already };
      const beside = [...this.opening.values()].filter(({ workspace }) => workspace === plan.workspace);
      const name = unusedName(plan.name, [...taken, ...beside.map((other) => other.name)]);
      if (name !== plan.name && !plan.renameIfTaken) throw nameInUse(plan.name);

      const occupied = [...registry.live().flatMap((tab) => tab.record.worktree?.path ?? []), ...this.opening.keys()];
      const worktree = await makeWorktree(name, source, project, occupied);
      this.opening.set(worktree.path, { name, workspace: plan.workspace });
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
      const tab = await lifecycle.open({ ...plan, name, cwd, worktree: { ...worktree, setUp: setUpCommand } }, call);
      return { tab, warning: behind > 0 ? warning : undefined };
    } catch (error) {
      this.opening.delete(worktree.path);
      await checkouts.run(project.dir, () => this.removeUnlessUsed(worktree, project));
      throw error;
    } finally {
      this.opening.delete(worktree.path);
    }
  }

  /** For a tab that has ended: removes its worktree once, however many ask. Returns a note if it was kept. */
  release(tab: Tab): Promise<string | undefined> {
    const { worktree, env } = tab.record;
    if (!worktree) return Promise.resolve(undefined);
    const git = new Git(projectOf(dirname(dirname(worktree.path))), env);
    const remove = async () => this.removeUnlessUsed(worktree, await projectAt(git, this.services.branches));
    const released = this.releases.get(tab) ?? checkouts.run(git.dir, remove);
    this.releases.set(tab, released);
    return released;
  }

  async close(tabs: Tab[], kill?: boolean): Promise<string[]> {
    await Promise.all(tabs.map((tab) => this.services.lifecycle.close(tab, kill)));
    const notes = await Promise.all(tabs.map((tab) => this.release(tab)));
    return notes.filter((note) => note !== undefined);
  }

  private async removeUnlessUsed(worktree: Worktree, project: Project): Promise<string | undefined> {
    const user = this.userOf(worktree.path);
    const use = user ? `the tab "${user}" is in it` : this.services.hasTask(worktree.path) && 'a task is working in it';
    const reason = use || (await removeIfEmpty(worktree, project));
    return reason && `kept the worktree ${worktree.path} (branch ${worktree.branch}): ${reason}`;
  }
}
