import { mapWithBreaks, Topic } from '../../base/system/async.js';
import type { Clock } from '../../base/system/clock.js';
import { textOfBody } from '../../core/messages/body.js';
import type { Ledger } from '../../core/messages/ledger.js';
import { isOpen, type Message } from '../../core/messages/message.js';
import { type Outline, viewOf } from '../../core/messages/receipt.js';
import { ownHoldOf } from '../../core/messages/scheduler.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import { EXCERPT_BYTES, type Queues } from '../../core/turns/queues.js';
import { CsError } from '../../protocol/errors.js';
import type { Call } from '../../protocol/handlers.js';
import { JUDGED_REASONS } from '../../protocol/reasons.js';
import type { MessageView } from '../../protocol/views.js';
import { byPoolOrder } from '../pools/backlog.js';
import type { Prompts } from '../tasks/prompts.js';
import { isInPool, type Task } from '../tasks/task.js';
import type { TaskLedger } from '../tasks/task-ledger.js';
import { isQueued, isTask, outlineOf, type Receipt } from './receipt.js';

interface Sources {
  clock: Clock;
  registry: TabRegistry;
  queues: Queues;
  tasks: TaskLedger;
  prompts: Prompts;
}

/** The messages and the tasks as one list, without the messages that tasks send. A place is a tab or a pool. */
export class Receipts {
  readonly changed = new Topic<{ message: Receipt; before?: Receipt }>();
  private readonly ledger: Ledger;

  constructor(private readonly sources: Sources) {
    this.ledger = sources.queues.ledger;
    this.ledger.changed.on((change) => !change.message.partOf && this.changed.emit(change));
    sources.tasks.changed.on(({ task, before }) => this.changed.emit({ message: task, before }));
  }

  get(id: string): Receipt | undefined {
    const { tasks } = this.sources;
    const open = tasks.getOpen(id);
    const message = open ? undefined : this.ledger.get(id);
    return open ?? (message && !message.partOf ? message : tasks.get(message?.partOf ?? id));
  }

  find(id: string, call: Pick<Call, 'canSee'>): Receipt {
    const receipt = this.get(id);
    if (receipt && call.canSee(receipt.tabId)) return receipt;
    throw new CsError(
      'failed',
      `no message "${id}"; receipts are kept for seven days, and \`cs queue list --done\` shows them`,
    );
  }

  byKey(home: string, key: string): Receipt | undefined {
    // A message that was never delivered may share its key with a later one. The newest wins.
    const holders = [this.sources.tasks.store.byKey(home, key), this.ledger.byKey(home, key)].flatMap(
      (one) => one ?? [],
    );
    const [newest] = holders.sort((a, b) => b.seq - a.seq);
    return newest && this.get(newest.id);
  }

  open(placeId?: string): Receipt[] {
    return [...this.ledger.open(placeId).filter(({ partOf }) => !partOf), ...this.sources.tasks.open(placeId)];
  }

  countOpen(placeId: string): number {
    return this.ledger.open(placeId).filter(({ partOf }) => !partOf).length + this.sources.tasks.countOpen(placeId);
  }

  /** In delivery order. */
  queued(placeId: string): Receipt[] {
    const { tasks } = this.sources;
    const inQueue = this.ledger
      .queued(placeId)
      .flatMap((one): Receipt | [] => (one.partOf ? (tasks.getOpen(one.partOf) ?? []) : one));
    const others = tasks.open(placeId).filter((task) => isQueued(task) && !inQueue.includes(task));
    const begun = inQueue.filter((one) => isTask(one) && one.phase.is !== 'waiting');
    return [...begun, ...others.sort(byPoolOrder), ...inQueue.filter((one) => !begun.includes(one))];
  }

  /** The message itself, or the one that a task has in a tab's queue or under way. */
  promptOf(receipt: Receipt): Message | undefined {
    return isTask(receipt) ? this.sources.prompts.of(receipt) : receipt;
  }

  outline(receipt: Receipt): Outline {
    return outlineOf(receipt, this.promptOf(receipt));
  }

  /** A `brief` view has only the start of the text, and no reply. */
  view(receipt: Receipt, brief = false): MessageView {
    const { queues, registry, tasks } = this.sources;
    if (!isTask(receipt)) return queues.view(receipt, brief);
    const { phase, checked, form } = receipt;
    const outline = this.outline(receipt);
    const { tab, reason } = outline;
    const value = phase.is === 'answered' && !brief ? receipt.value : undefined;
    const hasReply = !brief && (phase.is === 'answered' || (!!reason && JUDGED_REASONS.includes(reason)));
    const view = viewOf({ ...outline, tab: registry.get(receipt.tabId)?.name ?? tab }, this.waitOf(receipt), {
      text: textOfBody(receipt, `${tasks.body(receipt, brief ? EXCERPT_BYTES : undefined) ?? ''}`),
      reply: (hasReply ? tasks.reply(receipt) : undefined) ?? null,
      reply_source: phase.is === 'answered' ? phase.source : null,
    });
    return {
      ...view,
      check: checked ? { ...checked, output: brief ? '' : checked.output } : null,
      value: value === undefined ? null : form && 'schema' in form ? JSON.parse(value) : value,
      value_text: value ?? null,
    };
  }

  /** Takes breaks, so that other requests are served meanwhile. */
  async views(ids: string[], brief = false): Promise<MessageView[]> {
    const viewOrNone = (receipt?: Receipt) => (receipt ? this.view(receipt, brief) : []);
    return (await mapWithBreaks(ids, (id) => viewOrNone(this.get(id)))).flat();
  }

  private waitOf(task: Task): ReturnType<Queues['waitOf']> {
    const { queues, clock, prompts } = this.sources;
    const isTurnedAway = task.phase.is === 'failed' && task.phase.reason === 'rate-limit' && task.sent.last;
    const message = isTurnedAway ? this.ledger.get(task.sent.last ?? '') : prompts.of(task);
    if (task.fault) return { hold: 'faulty', behind: null };
    if (message) return queues.waitOf(message);
    if (!isOpen(task)) return { hold: null, behind: null };
    if (isInPool(task) && task.phase.is === 'waiting')
      return { hold: ownHoldOf(task, clock.wall()) ?? 'pool', behind: null };
    return { hold: task.round.interruptedAt ? 'interrupted' : isQueued(task) ? 'busy' : null, behind: null };
  }
}
