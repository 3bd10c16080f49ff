// Brings a run's tasks in line with its file, repeating nothing that has landed.

import { bodyOf } from '../../core/messages/body.js';
import { newMessageId } from '../../core/messages/ledger.js';
import { hasSucceeded, isOpen } from '../../core/messages/message.js';
import { CsError } from '../../protocol/errors.js';
import { JUDGED_REASONS } from '../../protocol/reasons.js';
import { NO_VERDICT } from '../../protocol/runs.js';
import { slugOf, squeeze } from '../../protocol/text.js';
import { poolIdOf } from '../pools/pools.js';
import type { BranchNames } from '../queue/branch-names.js';
import { reasonOf } from '../queue/receipt.js';
import { atLine } from '../queue/task-file.js';
import type { NewTask } from '../tasks/store.js';
import { type Task, timeLimitOf } from '../tasks/task.js';
import type { RunItem } from './items.js';
import { likenessToLanded, matchItems } from './matching.js';
import { checkOfRun, placeOfRun, type Run, refOfRun } from './run.js';
import type { RunServices } from './services.js';

export interface Planned {
  item: RunItem;
  id: string;
  key: string;
  /** What the run has for it already. */
  task?: Task;
  isEdited?: boolean;
  /** A task that has landed, of which this may or may not be an edit. */
  resembles?: Task;
  /** Ids. */
  after: string[];
}

export interface Plan {
  items: Planned[];
  /** The run's tasks that its file no longer has. */
  unlisted: Task[];
}

export const tasksOfRun = (run: Run, { tasks }: Pick<RunServices, 'tasks'>): Task[] =>
  run.tasks.flatMap(({ id }) => tasks.get(id) ?? []);

const hasLanded = (task: Task, { landings }: Run) => hasSucceeded(task) || landings.some((one) => one.task === task.id);

const hasBegun = ({ attempts }: Task) => attempts.length > 0;

/** Changes nothing, and throws for an `after` that names no task. `run.landings` must say what has been merged. */
export function planOf(run: Run, items: RunItem[], source: string, services: RunServices): Plan {
  const known = new Map(tasksOfRun(run, services).map((task) => [task.id, task]));
  const matches = matchItems(
    items,
    [...known.values()].flatMap((task) => (task.run ? { ...task.run, id: task.id } : [])),
  );
  const keys = new Set(run.tasks.filter(({ id }) => known.has(id)).map(({ key }) => key));
  const planned = matches.flatMap((match): Omit<Planned, 'after'> | [] => {
    const { item } = match;
    const task = match.is === 'new' ? undefined : known.get(match.task.id);
    const is = task && hasLanded(task, run) && !item.ticked ? likenessToLanded(match, run.landings) : undefined;
    if (task?.run && is !== 'unsure')
      return { item, id: task.id, key: task.run.key, task, isEdited: (is ?? match.is) !== 'same' };
    // The steps of an item become items themselves when it is ticked, but they were done with it.
    const whole = match.is === 'new' && known.get(match.partOf?.id ?? '');
    if (item.ticked || (whole && hasLanded(whole, run))) return [];
    let key = item.key;
    for (let count = 2; keys.has(key); count++) key = `${item.key}-${count}`;
    keys.add(key);
    return { item, id: newMessageId(), key, resembles: task };
  });

  const idOfKey = new Map(
    [...run.tasks, ...planned.map(({ item, id }) => ({ key: item.key, id }))].map(({ key, id }) => [key, id]),
  );
  const ticked = new Set(items.filter((item) => item.ticked).map(({ key }) => key));
  const needed = ({ line, after }: RunItem) =>
    after.flatMap((key) => {
      const id = idOfKey.get(key);
      if (ticked.has(key) || id) return ticked.has(key) ? [] : (id ?? []);
      return atLine(source, line, () => {
        throw new CsError(
          'usage',
          `it comes after "${key}", which is no task's key; \`cs run --dry-run\` shows the keys`,
        );
      });
    });
  const listed = new Set(planned.map(({ id }) => id));
  return {
    items: planned.map((one) => ({ ...one, after: one.item.ticked ? [] : [...new Set(needed(one.item))] })),
    unlisted: [...known.values()].filter(({ id }) => !listed.has(id)),
  };
}

/** A task is tried again if the machine, a tab or a silent reviewer ended it, if it has more time, or was unticked. */
function goesAgain(task: Task, run: Run): boolean {
  const reason = reasonOf(task);
  if (reason === 'time-limit') return timeLimitOf({ ...task, ...termsOf(run) }) > (task.round.workedMs ?? 0);
  if (task.phase.is === 'cancelled') return reason === 'withdrawn';
  if (reason === 'commit-hook') return !!run.hold;
  if (reason === 'review') return !run.settings.review || !!task.detail?.includes(NO_VERDICT);
  return !isOpen(task) && !hasSucceeded(task) && ![...JUDGED_REASONS, 'dependency', 'conflict'].includes(reason ?? '');
}

/** Whether an agent or a check would have anything to do. */
export const hasWorkIn = ({ items }: Plan, run: Run): boolean =>
  items.some(({ item, task, isEdited, after, resembles }) => {
    if (item.ticked || resembles) return false;
    if (!task || isOpen(task) || goesAgain(task, run)) return true;
    if (task.phase.is === 'cancelled' || hasLanded(task, run)) return false;
    return isEdited || item.check !== task.run?.check || (!hasBegun(task) && `${after}` !== `${task.after ?? []}`);
  });

const termsOf = (run: Run) => ({
  check: checkOfRun(run),
  tries: run.settings.tries,
  timeLimitMs: run.settings.timeLimitMs,
});

const itemOf = ({ item: { hasOwnKey, own, section, opening, check }, key }: Planned, run: Run) => ({
  id: run.id,
  key,
  hasOwnKey,
  own,
  section,
  opening,
  check,
  isReviewed: !!run.reviewer,
});

function newTask(planned: Planned, run: Run, names: BranchNames, from: string, { tasks }: RunServices): NewTask {
  const { item, id, key, after, resembles } = planned;
  const place = placeOfRun(run);
  const pool = poolIdOf(place);
  const stem = `${run.name}--${slugOf(key)}`;
  let name = stem;
  for (let count = 2; !names.isFree(name); count++) name = `${stem}-${count}`;
  const task = tasks.draft(id, {
    ...place,
    ...termsOf(run),
    tabId: pool,
    tab: place.group,
    pool,
    from,
    kind: 'poke',
    persist: true,
    requestId: id,
    dedupeKey: `${run.name}/${key}`,
    after: after.length > 0 ? after : undefined,
    branch: { ...names.take(name), ref: refOfRun(run) },
    run: itemOf(planned, run),
  });
  const body = Buffer.from(bodyOf('poke', item.text, from));
  if (!resembles) return { task, body };
  const detail = `Is this new work? It looks like an edit of ${resembles.run?.key}, which has landed. Reply to have it done, or drop it.`;
  return { task: { ...task, phase: { is: 'failed', at: Date.now(), reason: 'blocked' }, detail }, body };
}

function update(
  planned: Planned,
  earlier: Task,
  run: Run,
  from: string,
  { tasks, control, dependencies }: RunServices,
): void {
  const { item, after, isEdited } = planned;
  const task = tasks.get(earlier.id) ?? earlier;
  const { id } = task;
  if (hasLanded(task, run) && task.run) {
    // The task's record keeps the text that was done.
    tasks.commit(id, termsOf(run), {
      run: {
        ...task.run,
        check: item.check,
        isReviewed: !!run.reviewer,
        isEdited,
      },
    });
    return;
  }
  if (item.ticked) {
    withdraw(task, { tasks, control });
    return;
  }
  const order = hasBegun(task) ? {} : { after: after.length > 0 ? after : undefined };
  const isReordered = !hasBegun(task) && `${after}` !== `${task.after ?? []}`;
  const [wasContext, isContext] = [task.run, item].map((one) => squeeze(`${one?.section}${one?.opening}`));
  const hasNewContext = wasContext !== isContext;
  // A new conversation is given the text again, so a task that has begun needs the new one too.
  if (hasNewContext || item.own !== task.run?.own)
    tasks.store.putText('bodies', id, Buffer.from(bodyOf('poke', item.text, task.from)));
  let now = tasks.commit(id, termsOf(run), order, { run: itemOf(planned, run) });
  if (task.phase.is === 'cancelled' && !goesAgain(task, run)) return;
  // What has needed the person or failed is taken up only for an edit of its own item.
  const goesOn = isOpen(now) || goesAgain(now, run);
  if (hasBegun(task) && (isEdited || (hasNewContext && goesOn))) {
    const text = `The task has been edited, and now reads:\n\n${hasNewContext ? item.text : item.own}`;
    now = control.reply(now, { text, from });
  }
  const hasNewCheck = item.check !== task.run?.check;
  if (!isOpen(now) && (goesAgain(now, run) || isReordered || hasNewCheck)) control.retry(now);
  else if (isReordered && now.phase.is === 'waiting') dependencies.reconsider(id);
}

function withdraw(task: Task, { tasks, control }: Pick<RunServices, 'tasks' | 'control'>): void {
  if (isOpen(task)) control.cancel(task, 'withdrawn');
  else if (task.phase.is !== 'cancelled')
    tasks.commit(task.id, { phase: { is: 'cancelled', at: Date.now(), reason: 'withdrawn' } });
}

/** Safe to repeat after a crash. `from` is the person's name. */
export async function carryOut(plan: Plan, run: Run, names: BranchNames, from: string, services: RunServices) {
  const { runStore, tasks } = services;
  const news = plan.items.flatMap((one) => (one.task ? [] : newTask(one, run, names, from, services)));
  const unlisted = plan.unlisted.map((task) => ({ id: task.id, key: task.run?.key ?? '' }));
  runStore.save(run, { tasks: [...unlisted, ...plan.items.map(({ id, key }) => ({ id, key }))] });
  // First, so that none of these starts as it was before the file changed.
  for (const { id } of plan.unlisted) {
    const task = tasks.get(id);
    const wasStopped = run.stoppedSeq !== undefined && task?.phase.is === 'waiting';
    if (task && (!hasBegun(task) || wasStopped) && !hasLanded(task, run)) withdraw(task, services);
  }
  const requestId = `${run.id}.${newMessageId()}`;
  await tasks.addAll(
    news.map(({ task, body }) => ({ task: { ...task, requestId }, body })),
    requestId,
  );
  for (const one of plan.items) if (one.task) update(one, one.task, runStore.current(run), from, services);
  await tasks.store.flush();
}
