import { failedBy, isOver, replyOf, type Work, worksOf } from '../../agents/work.js';
import type { Ledger } from '../../core/messages/ledger.js';
import { isForAgent, type Message, receiptIdOf } from '../../core/messages/message.js';
import { outlineOf } from '../../core/messages/receipt.js';
import { readBack, runningSource, storedSource } from '../../core/tabs/conversation-source.js';
import type { Lifecycle } from '../../core/tabs/lifecycle.js';
import { isSelected, selectAndLook } from '../../core/tabs/select.js';
import type { Tab } from '../../core/tabs/tab.js';
import { workspaceOf } from '../../core/tabs/workspace.js';
import { CsError } from '../../protocol/errors.js';
import type { Handlers } from '../../protocol/handlers.js';
import type { historyMethods } from '../../protocol/methods/history.js';
import { isoTime, type TurnView } from '../../protocol/views.js';
import { type TaskCommandServices, taskNamed } from '../../work/queue/task-handlers.js';
import { currentAttempt, type Task } from '../../work/tasks/task.js';

function outcomeOfWork(work: Work, agentAtWork: boolean): TurnView['outcome'] {
  if (work.failure && (work.turn === 'ended' || !agentAtWork)) return work.failure;
  if (isOver(work)) return 'answered';
  if (agentAtWork) return 'running';
  if (work.trouble) return failedBy(work.trouble).failure;
  return work.turn === 'running' || work.subagents.size > 0 ? 'interrupted' : 'answered';
}

/** The prompts of a conversation with what came of each. `messageOf` names the receipt of one that `cs` sent. */
export function turnsOf(works: Work[], agentAtWork: boolean, messageOf: (work: Work) => string | null): TurnView[] {
  return works.flatMap((work) => {
    if (work.prompt === undefined) return [];
    const outcome = outcomeOfWork(work, agentAtWork);
    return {
      prompt: work.prompt.trim(),
      reply: outcome === 'answered' ? replyOf(work) : null,
      outcome,
      started_at: isoTime(work.startedAt),
      finished_at: outcome === 'running' ? null : isoTime(work.lastAt),
      message: messageOf(work),
    };
  });
}

type Services = TaskCommandServices & { lifecycle: Lifecycle };

const prompted = (works: Work[]) => works.filter(({ prompt }) => prompt !== undefined);

function outcomeOf({ phase }: Message): TurnView['outcome'] | undefined {
  if (phase.is === 'working') return 'running';
  if (phase.is === 'answered') return 'answered';
  if (phase.is !== 'failed') return undefined;
  return (
    (['rate-limit', 'signed-out', 'api-error', 'incomplete'] as const).find((one) => one === phase.reason) ??
    'interrupted'
  );
}

function turnOf(message: Message | undefined, ledger: Ledger): TurnView[] {
  const outcome = message && isForAgent(message) && outcomeOf(message);
  if (!outcome || !message.attempt?.deliveredAt) return [];
  const { delivered_at, queued_at, finished_at } = outlineOf(message);
  const texts = { prompt: `${ledger.body(message) ?? ''}`.trim(), reply: ledger.store.reply(message.id) ?? null };
  return [{ ...texts, outcome, started_at: delivered_at ?? queued_at, finished_at, message: receiptIdOf(message) }];
}

function turnsInReceipts(ledger: Ledger, tab: Tab, count: number): TurnView[] {
  const { launchedAt: since } = tab.record;
  const states = ['delivered', 'answered', 'failed'] as const;
  const headings = ledger.store.scan({ tabId: tab.id, states, since, count: 4 * count + 100, withParts: true });
  const messages = headings.reverse().map(({ id }) => ledger.get(id));
  return messages.flatMap((message) => ((message?.attempt?.deliveredAt ?? 0) < since ? [] : turnOf(message, ledger)));
}

export function historyHandlers(services: Services): Handlers<typeof historyMethods> {
  const { registry, lifecycle, ledger, config } = services;

  /** A task's turns from all its conversations. In a shared conversation, only the task's own prompts. */
  async function historyOfTask(task: Task, count: number) {
    const { profiles } = config.readOrLastGood();
    const turns = new Map<string, TurnView>();
    const ownerOf = ({ startedAt }: Work) =>
      ledger.store.byPromptTime(startedAt).some(({ partOf }) => partOf === task.id) ? task.id : null;
    for (const attempt of task.attempts) {
      const { record } = registry.get(attempt.tabId) ?? {};
      const isCurrent = attempt === currentAttempt(task);
      const conversation = attempt.conversation ?? (isCurrent ? record?.conversation : undefined);
      const source = storedSource({ conversation, env: record?.env ?? {}, adopted: !record }, profiles);
      const events =
        source && conversation?.id ? await source.driver.read(source.agent, conversation.id, task.queuedAt)() : [];
      for (const turn of turnsOf(worksOf(events), isCurrent, ownerOf))
        if (task.branch || turn.message) turns.set(turn.started_at, turn);
    }
    const sent = turns.size > 0 ? [] : ledger.store.partsOf(task.id).flatMap((message) => turnOf(message, ledger));
    return { turns: [...turns.values(), ...sent].slice(-count), receiptsOnly: sent.length > 0 };
  }

  return {
    async 'history.read'({ name, count }, call) {
      const isTab = registry
        .live()
        .some((tab) => isSelected(tab.record, { name }, call.caller.everywhere ? undefined : workspaceOf(call.caller)));
      const task = isTab ? undefined : taskNamed(name, call, services);
      if (task) return historyOfTask(task, count);
      const [{ tab, snapshot }] = await selectAndLook(registry, call, { name });
      await lifecycle.conversations.read(tab);
      const { agent } = snapshot;
      const source = agent ? runningSource(agent) : storedSource(tab.record, config.readOrLastGood().profiles);
      if (!source) {
        const turns = turnsInReceipts(ledger, tab, count).slice(-count);
        if (turns.length > 0 || tab.record.conversation || tab.record.harness)
          return { turns, receiptsOnly: !!agent || turns.length > 0 };
        throw new CsError('failed', `no agent has run in "${tab.name}"`, {
          command: '`cs terminal scrollback` shows what it printed',
          tool: 'read_subshell_log shows what it printed',
        });
      }

      const id = tab.record.conversation?.id;
      // One more than is asked for, as the oldest may have begun before what was read.
      const events = id ? await readBack(source, id, Date.now(), (read) => prompted(worksOf(read)).length > count) : [];
      const isOurs = ({ tabId, attempt }: Message) => tabId === tab.id || attempt?.prompt?.conversation === id;
      const messageOf = ({ startedAt }: Work) => {
        const message = ledger.store.byPromptTime(startedAt).find((one) => isOurs(one) && call.canSee(one.tabId));
        return message ? receiptIdOf(message) : null;
      };
      const atWork = !!agent && (tab.status.state !== 'idle' || ledger.working(tab.id).length > 0);
      return { turns: turnsOf(prompted(worksOf(events)).slice(-count), atWork, messageOf), receiptsOnly: false };
    },
  };
}
