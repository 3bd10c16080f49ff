import { type Work, worksOf } from '../../agents/work.js';
import type { ConfigFile } from '../../core/config/config.js';
import type { Ledger } from '../../core/queue/ledger.js';
import { isForAgent, type Message } from '../../core/queue/message.js';
import type { Queues } from '../../core/queue/queues.js';
import { outlineOf } from '../../core/queue/receipt.js';
import { readBack, runningSource, storedSource } from '../../core/tabs/conversation-source.js';
import type { Lifecycle } from '../../core/tabs/lifecycle.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import { selectAndLook } from '../../core/tabs/select.js';
import type { Tab } from '../../core/tabs/tab.js';
import { CsError } from '../../protocol/errors.js';
import type { Handlers } from '../../protocol/handlers.js';
import type { historyMethods } from '../../protocol/methods/history.js';
import { JUDGED_REASONS } from '../../protocol/reasons.js';
import type { TurnView } from '../../protocol/views.js';
import { turnsOf } from './turns.js';

interface Services {
  registry: TabRegistry;
  lifecycle: Lifecycle;
  queues: Queues;
  config: ConfigFile;
}

const prompted = (works: Work[]) => works.filter(({ prompt }) => prompt !== undefined);

function outcomeOf({ phase }: Message): TurnView['outcome'] | undefined {
  if (phase.is === 'working' || phase.is === 'checking' || phase.is === 'closing') return 'running';
  if (phase.is === 'answered') return 'answered';
  if (phase.is !== 'failed') return undefined;
  if (JUDGED_REASONS.includes(phase.reason)) return 'answered';
  return phase.reason === 'rate-limit' || phase.reason === 'api-error' ? phase.reason : 'interrupted';
}

function turnsInReceipts(ledger: Ledger, tab: Tab, count: number): TurnView[] {
  const states = ['delivered', 'answered', 'failed'] as const;
  const headings = ledger.store.scan({ tabId: tab.id, states, since: tab.record.launchedAt, count: 2 * count + 100 });
  return headings.reverse().flatMap(({ id }) => {
    const message = ledger.get(id);
    const outcome = message && isForAgent(message) && outcomeOf(message);
    if (!outcome || (message.attempt?.deliveredAt ?? 0) < tab.record.launchedAt) return [];
    const { delivered_at, queued_at, finished_at } = outlineOf(message);
    const texts = { prompt: `${ledger.body(message) ?? ''}`.trim(), reply: ledger.store.reply(id) ?? null };
    return { ...texts, outcome, started_at: delivered_at ?? queued_at, finished_at, message: id };
  });
}

export function historyHandlers({ registry, lifecycle, queues, config }: Services): Handlers<typeof historyMethods> {
  const { ledger } = queues;
  return {
    async 'history.read'({ name, count }, call) {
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
      const events = id ? await readBack(source, id, (read) => prompted(worksOf(read)).length > count) : [];
      const isOurs = ({ tabId, attempt }: Message) => tabId === tab.id || attempt?.prompt?.conversation === id;
      const messageOf = ({ startedAt }: Work) =>
        ledger.store.byPromptTime(startedAt).find((one) => isOurs(one) && call.canSee(one.tabId))?.id ?? null;
      const atWork = !!agent && (tab.status.state !== 'idle' || ledger.working(tab.id).length > 0);
      return { turns: turnsOf(prompted(worksOf(events)).slice(-count), atWork, messageOf), receiptsOnly: false };
    },
  };
}
