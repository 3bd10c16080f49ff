// `--each`: the tasks of a file, all stored or none, and none a second time.
import { CsError } from '../../../protocol/errors.js';
import { MAX_BATCH_BYTES } from '../../../protocol/limits.js';
import type { SendEach } from '../../../protocol/methods/queue.js';
import { bodyOf, textOfBody } from '../body.js';
import { checkFresh, type Destination, type Sender, type SendingServices } from '../destination.js';
import { type NewMessage, newMessageId } from '../ledger.js';
import { hasSucceeded, isOpen, type Message } from '../message.js';
import { countForLoops, requestOf } from '../request.js';
import { BranchNames } from './branch-names.js';
import { atLine, type Task, tasksIn } from './task-file.js';
import { checkOf, dependencyNamed, distinct, sharedTermsOf } from './terms.js';

interface Planned extends Task {
  id: string;
  /** From an earlier run. */
  receipt?: Message;
}

/** By its place in the file. A task that was put in before others that have run gets a number past the end. */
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

function warningsAbout(repeats: Planned[], source: string, { queues: { ledger } }: SendingServices): string[] {
  const stored = (receipt: Message) => textOfBody(receipt, `${ledger.body(receipt) ?? ''}`).normalize();
  const changed = repeats.filter(
    ({ receipt, text }) => receipt && stored(receipt) !== bodyOf('shell', text, '').normalize(),
  );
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

export async function storeBatch(request: SendEach, destination: Destination, call: Sender, services: SendingServices) {
  const { ledger } = services.queues;
  const { source, dedupeKey: space, branch: stem } = request;
  const home = destination.address.tabId;
  const tasks = tasksIn(request.text, source, request);
  const shared = await sharedTermsOf(request, call, services);
  if (tasks.length * JSON.stringify([shared.form, request.check, request.after]).length > MAX_BATCH_BYTES)
    throw new CsError(
      'usage',
      `the schema, check and --after of ${tasks.length} tasks are over the limit of ${MAX_BATCH_BYTES >> 20} MiB together; split the file`,
    );
  if (call.guest && tasks.some(({ check, branch }) => check || branch))
    throw new CsError('forbidden', "a guest may not give a task a check or a branch; ask the machine's owner");
  const needsBranches = stem !== undefined || tasks.some(({ branch }) => branch);
  if (needsBranches || request.fresh) checkFresh(destination);
  const names = needsBranches ? await BranchNames.at(destination, call, ledger) : undefined;

  // Nothing is awaited from here on, so two runs at once cannot both store a task.
  const keyOf = (key: string) => (space ? `${space}/${key}` : key);
  const planned = tasks.map((task): Planned => {
    const receipt = ledger.byKey(home, keyOf(task.key));
    return { ...task, receipt, id: receipt?.id ?? newMessageId() };
  });
  const idOfKey = new Map(planned.map(({ key, id }) => [key, id]));
  const needed = (name: string) =>
    idOfKey.get(name) ?? ledger.byKey(home, keyOf(name))?.id ?? dependencyNamed(name, home, call, ledger);
  const common = { ...requestOf(destination, request, call, services), ...shared };
  const afterAll = request.after?.map((name) => dependencyNamed(name, home, call, ledger)) ?? [];
  const branchAt = branchNamer(planned, stem, names);
  const room = ledger.roomFor(common);

  const news: NewMessage[] = [];
  for (const [index, { id, line, key, text, after, check, branch, receipt }] of planned.entries()) {
    if (receipt) continue;
    atLine(source, line, () => {
      if (news.length >= room) ledger.checkRoom(common, news.length + 1);
      const name = branch ?? branchAt(index);
      const own = {
        dedupeKey: keyOf(key),
        after: distinct([...afterAll, ...after.map(needed)]),
        check: checkOf(check ?? request.check, request),
        ...(name !== undefined && { branch: names?.take(name), fresh: true }),
      };
      news.push({ id, request: { ...common, ...own }, body: Buffer.from(bodyOf('poke', text, common.from)) });
    });
  }
  ledger.addAll(news);
  countForLoops(common, news.length > 0, call, services);
  const repeats = planned.filter(({ receipt }) => receipt && receipt.requestId !== call.id);
  return {
    ids: planned.map(({ id }) => id),
    repeated: repeats.length,
    warnings: warningsAbout(repeats, source, services),
  };
}
