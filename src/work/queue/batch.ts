// `--each`: the tasks of a file, all stored or none, and none a second time.

import { Git } from '../../base/git/git.js';
import { mapWithBreaks } from '../../base/system/async.js';
import { bodyOf, textOfBody } from '../../core/messages/body.js';
import { newMessageId } from '../../core/messages/ledger.js';
import { hasSucceeded, isOpen } from '../../core/messages/message.js';
import { CsError } from '../../protocol/errors.js';
import { MAX_BATCH_BYTES } from '../../protocol/limits.js';
import type { SendEach } from '../../protocol/methods/queue.js';
import type { NewTask } from '../tasks/store.js';
import type { Task } from '../tasks/task.js';
import { BranchNames } from './branch-names.js';
import { checkFresh, type Destination, type Sender } from './destination.js';
import type { Receipt } from './receipt.js';
import { countForLoops, requestOf } from './request.js';
import type { WorkServices } from './services.js';
import { checkRoom, roomFor } from './storing.js';
import { atLine, type ListedTask, tasksIn } from './task-file.js';
import { checkOf, dependencyNamed, distinct, sharedTermsOf } from './terms.js';

interface Planned extends ListedTask {
  id: string;
  /** From an earlier run. */
  receipt?: Receipt & Pick<Task, 'branch'>;
  hasOtherText?: boolean;
}

/** Numbers branches by position in the file. If an earlier run took that number, one past the end is used. */
function branchNamer(tasks: Planned[], stem: string | undefined, names: BranchNames | undefined) {
  const ofEarlierRuns = new Set(tasks.map(({ receipt }) => receipt?.branch?.name));
  let spare = tasks.length;
  return (index: number): string | undefined => {
    if (stem === undefined) return undefined;
    if (!ofEarlierRuns.has(`${stem}-${index + 1}`)) return `${stem}-${index + 1}`;
    do spare++;
    while (
      ofEarlierRuns.has(`${stem}-${spare}`) ||
      (names?.isFree(`${stem}-${spare}`) === false && spare < 2 * tasks.length)
    );
    return `${stem}-${spare}`;
  };
}

function warningsAbout(repeats: Planned[], source: string): string[] {
  const changed = repeats.filter(({ hasOtherText }) => hasOtherText);
  const failed = repeats.filter(({ receipt }) => receipt && !isOpen(receipt) && !hasSucceeded(receipt));
  const lines = (some: Planned[]) =>
    `${source}, line ${some[0]?.line}${some.length > 1 ? ` and ${some.length - 1} more` : ''}`;
  return [
    changed.length > 0 &&
      `${lines(changed)}: that key has a receipt with another text, so this one was not sent; use a new key`,
    failed.length > 0 &&
      `${lines(failed)}: it ended without success in an earlier run; \`cs queue retry ${failed[0]?.id}\` sends it again`,
  ].filter((warning) => warning !== false);
}

/** Queues afresh the tasks that another tab or pool did, if their commit is no longer in the repository. */
async function forgetLost(planned: Planned[], doneElsewhere: Map<Planned, string>, git: Git): Promise<void> {
  if (doneElsewhere.size === 0) return;
  const answers = await git.feed(`${[...doneElsewhere.values()].join('\n')}\n`, 'cat-file', '--batch-check');
  const missing = new Set(answers.match(/^\w+(?= missing)/gm));
  for (const task of planned)
    if (missing.has(doneElsewhere.get(task) ?? '')) Object.assign(task, { receipt: undefined, id: newMessageId() });
}

export async function storeBatch(request: SendEach, destination: Destination, call: Sender, services: WorkServices) {
  const { receipts, ledger } = services;
  const { source, dedupeKey: space, branch: stem } = request;
  const { tabId: home, workspace } = destination.address;
  const tasks = await tasksIn(request.text, source, request);
  const shared = await sharedTermsOf(request, call, services);
  if (tasks.length * JSON.stringify([shared.form, request.check, request.after]).length > MAX_BATCH_BYTES)
    throw new CsError(
      'usage',
      `the schema, check and --after of ${tasks.length} tasks are over the limit of ${MAX_BATCH_BYTES >> 20} MiB together; split the file`,
    );
  if (call.guest && tasks.some(({ check, branch }) => check || branch))
    throw new CsError('forbidden', "a guest may not give a task a check or a branch; ask the machine's owner");
  const needsBranches = stem !== undefined || tasks.some(({ branch }) => branch);
  if (request.fresh && !needsBranches) checkFresh(destination);
  const names = needsBranches ? await BranchNames.at(destination, call, services.tasks) : undefined;

  const keyOf = (key: string) => (space ? `${space}/${key}` : key);
  const doneElsewhere = new Map<Planned, string>();
  const planned = await mapWithBreaks(tasks, (task): Planned => {
    const own = receipts.byKey(home, keyOf(task.key));
    const branch = task.branch ?? stem;
    const isDone = (other: Task) =>
      hasSucceeded(other) && other.work?.commit && other.branch?.name.startsWith(branch ?? '');
    const done = !own && branch ? services.tasks.store.keptByKey(workspace, keyOf(task.key)).find(isDone) : undefined;
    const receipt = own ?? done;
    const text = receipt && textOfBody(receipt, `${ledger.body(receipt) ?? ''}`).normalize();
    const hasOtherText = !!receipt && text !== bodyOf('shell', task.text, '').normalize();
    if (done && hasOtherText) return { ...task, id: newMessageId() };
    const one = { ...task, receipt, id: receipt?.id ?? newMessageId(), hasOtherText };
    if (done?.work?.commit) doneElsewhere.set(one, done.work.commit);
    return one;
  });
  await forgetLost(planned, doneElsewhere, new Git(workspace, destination.tabs[0].record.env));
  const idOfKey = new Map(planned.map(({ key, id }) => [key, id]));
  function needed(name: string): string {
    const id =
      idOfKey.get(name) ?? receipts.byKey(home, keyOf(name))?.id ?? dependencyNamed(name, home, call, receipts);
    idOfKey.set(name, id);
    return id;
  }
  const common = { ...requestOf(destination, request, call, services), ...shared };
  const afterAll = request.after?.map((name) => dependencyNamed(name, home, call, receipts)) ?? [];
  const branchAt = branchNamer(planned, stem, names);
  const room = roomFor(common, services);

  const news: NewTask[] = [];
  await mapWithBreaks(planned, ({ id, line, key, text, after, check, branch, receipt }, index) => {
    if (receipt) return;
    atLine(source, line, () => {
      if (news.length >= room) checkRoom(common, news.length + 1, services);
      const name = branch ?? branchAt(index);
      const own = {
        fromFile: true,
        dedupeKey: keyOf(key),
        after: distinct([...afterAll, ...after.map(needed)]),
        check: checkOf(check ?? request.check, request),
        branch: name === undefined ? undefined : names?.take(name),
      };
      news.push({
        task: services.tasks.draft(id, { ...common, ...own }),
        body: Buffer.from(bodyOf('poke', text, common.from)),
      });
    });
  });
  await services.tasks.addAll(news, call.id);
  countForLoops(common, news.length > 0, call, services);
  const repeats = planned.filter(({ receipt }) => receipt && receipt.requestId !== call.id);
  return {
    ids: planned.map(({ id }) => id),
    repeated: repeats.length,
    warnings: warningsAbout(repeats, source),
  };
}
