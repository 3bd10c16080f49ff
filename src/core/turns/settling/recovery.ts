import { isOver } from '../../../agents/work.js';
import type { Attempt, Message, Setback } from '../../messages/message.js';
import { howToRetry, requestToCarryOn, triesOf } from '../../messages/retry-policy.js';
import { readBack, runningSource } from '../../tabs/conversation-source.js';
import type { Snapshot } from '../../tabs/snapshot.js';
import type { InputTracker } from '../delivery/input-tracker.js';
import { outcomeOf } from './verdict.js';

/** Reads the agent's conversation to decide how a failed message is tried again. */
export class Recovery {
  private decided: { message: Message; pid?: number; said?: string } | undefined;

  constructor(private readonly input: InputTracker) {}

  /** Undefined until `decide` has been called. `said` is typed in place of its text. */
  wordsFor(message: Message, { agent }: Snapshot): { said?: string } | undefined {
    if (!message.setback) return {};
    const { decided } = this;
    return decided?.message === message && decided.pid === agent?.process.pid ? decided : undefined;
  }

  /** Ends the message instead if it turns out to be answered, or if a retry might repeat its work. */
  async decide(message: Message, setback: Setback, { agent, at }: Snapshot): Promise<void> {
    const { tab, services } = this.input;
    await services.catchUp(tab);
    const source = agent && runningSource(agent);
    const current = tab.record.conversation?.id;
    const find = async (attempt?: Attempt) => source && services.promptFinder.find({ ...message, attempt }, source);
    const { ofText, last } = triesOf(message);
    const first = await find(ofText);
    const latest = last === ofText ? first : await find(last);

    const { work } = latest ?? {};
    if (latest && work && !work.failure && work.subagents.size === 0 && (isOver(work) || work.turn === 'replied')) {
      // A try's tokens are counted already, if its end was seen.
      services.ledger.record(message, outcomeOf(last?.usage ? { ...work, usage: undefined } : work, latest));
      return;
    }
    const earlier =
      source && current && !first?.work ? await readBack(source, current, at, (read) => read.length > 0) : [];
    const trace = { work: first?.work, isCurrent: first?.conversation === current, keepsRecords: earlier.length > 0 };
    const way = howToRetry(ofText, setback, source && trace);
    if (way === 'unsure') services.ledger.record(message, { type: 'lost-track', reason: 'not-carried-on' });
    const said = way === 'carry-on' ? requestToCarryOn(message, setback) : undefined;
    this.decided = { message, pid: agent?.process.pid, said };
  }
}
