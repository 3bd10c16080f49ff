// `cs task`: answering a task, overruling its flags, and giving it up.

import { inheritable } from '../../base/system/environment.js';
import { bodyOf } from '../../core/messages/body.js';
import { isOpen } from '../../core/messages/message.js';
import { callerTab, lookAt } from '../../core/tabs/select.js';
import { workspaceOf } from '../../core/tabs/workspace.js';
import { CsError } from '../../protocol/errors.js';
import type { Call, Handlers } from '../../protocol/handlers.js';
import type { taskMethods } from '../../protocol/methods/tasks.js';
import type { Runs } from '../tasks/job.js';
import { branchOf, type Task } from '../tasks/task.js';
import { BRANCH_PREFIX, type BranchStore } from '../worktrees/branch-store.js';
import { untilEnded } from './cancelling.js';
import { isTask } from './receipt.js';
import { checkRetries } from './retrying.js';
import type { WorkServices } from './services.js';

export type TaskCommandServices = WorkServices & {
  branches: BranchStore;
  runs: Runs;
  callerEnvs: Map<string, Record<string, string>>;
};

/** Finds a task by id, key or branch name. An existing branch names its own task; otherwise the newest wins. */
export function taskNamed(
  name: string,
  { caller, canSee }: Call,
  { receipts, tasks, branches, runs }: TaskCommandServices,
): Task | undefined {
  const workspace = caller.everywhere ? undefined : workspaceOf(caller);
  const ofBranch = workspace && (branches.get(workspace, BRANCH_PREFIX + name) ?? branches.get(workspace, name))?.task;
  const byId = receipts.get(name) ?? receipts.get(ofBranch || '');
  const inRuns = byId ? new Map<string, string>() : runs.tasksNamed(workspace, name);
  if (inRuns.size > 1)
    throw new CsError('usage', `several runs have a task "${name}"; name one of ${[...inRuns.keys()].join(', ')}`);
  const [id = ''] = inRuns.size > 0 ? inRuns.values() : workspace && !byId ? tasks.store.idsNamed(workspace, name) : [];
  const found = byId ?? tasks.get(id);
  return found && isTask(found) && canSee(found.tabId) ? found : undefined;
}

export async function replyTo(task: Task, text: string, call: Call, services: TaskCommandServices): Promise<Task> {
  const { registry, control, tasks, branches } = services;
  if (!text.trim()) throw new CsError('usage', 'the reply is empty; say something');
  const [seen] = await lookAt(registry.live().filter(({ id }) => id === task.tabId));
  const current = tasks.get(task.id) ?? task;
  if (current.requestId === call.id) return current;
  const owner = current.branch && branches.get(current.workspace, branchOf(current) ?? '')?.task;
  if (owner && owner !== task.id)
    throw new CsError('failed', `${branchOf(current)} now belongs to ${owner}; reply to that, or send a new task`);
  // If the task's tab was closed, a new tab of the same name takes the task over.
  const [heir] =
    seen || task.pool || !task.branch
      ? []
      : await lookAt(
          registry.live().filter(({ record }) => record.name === task.tab && record.workspace === task.workspace),
        );
  if (!isOpen(current)) checkRetries(services, seen ?? heir, [current], call);
  // Without a worktree, only the agent that had it knows what it has done.
  const place = heir ? { tabId: heir.tab.id } : seen && !task.branch ? { tabId: task.tabId, tab: task.tab } : {};
  const from = callerTab(registry, call)?.name ?? call.caller.user;
  const replied = control.reply(current, { text: bodyOf('shell', text, from), from }, { requestId: call.id, ...place });
  await tasks.store.flush();
  return replied;
}

export function taskHandlers(services: TaskCommandServices): Handlers<typeof taskMethods> {
  const { receipts, control, callerEnvs, runs } = services;
  const viewOf = ({ id }: Task, call: Call) => receipts.view(receipts.find(id, call));

  function find(name: string, call: Call): Task {
    const task = taskNamed(name, call, services);
    if (task) return task;
    const cause = receipts.get(name)
      ? `${name} is a plain message, not a task`
      : `no task has the id, key or branch "${name}"`;
    throw new CsError('failed', `${cause}; \`cs report\` and \`cs branch list\` show the tasks`);
  }

  return {
    'tasks.reply': async ({ name, text }, call) => viewOf(await replyTo(find(name, call), text, call, services), call),

    async 'tasks.accept'({ name, callerEnv }, call) {
      const task = find(name, call);
      if (callerEnv) callerEnvs.set(task.id, inheritable(callerEnv));
      if (task.requestId !== call.id) control.accept(task, { requestId: call.id });
      if (task.run) await runs.untilJudged(task, call.signal);
      else await untilEnded(task.id, services, call.signal, Number.POSITIVE_INFINITY);
      return viewOf(task, call);
    },

    async 'tasks.drop'({ name }, call) {
      const task = find(name, call);
      if (isOpen(task)) control.cancel(task);
      await untilEnded(task.id, services, call.signal);
      if (task.run) await runs.takeOut(task, call.signal);
      control.drop(find(task.id, call));
      return viewOf(task, call);
    },
  };
}
