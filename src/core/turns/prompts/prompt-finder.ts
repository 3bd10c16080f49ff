import { driverOf } from '../../../agents/drivers.js';
import type { Reader } from '../../../agents/events.js';
import { fingerprint } from '../../../agents/fingerprint.js';
import type { Clock } from '../../../base/system/clock.js';
import type { Ledger } from '../../messages/ledger.js';
import type { Message } from '../../messages/message.js';
import { triesOf } from '../../messages/retry-policy.js';
import type { ConversationSource } from '../../tabs/conversation-source.js';
import type { TabRegistry } from '../../tabs/registry.js';
import type { Snapshot } from '../../tabs/snapshot.js';
import { type Candidate, type Finding, findIn } from './finding.js';

/** An idle agent records a prompt well within this time. */
const RECORDING_MS = 1500;
/** The longest that one agent's prompt waits for another's. */
const LONGEST_TURN_TAKING_MS = 10_000;
const ENDS_AGENT: (string | undefined)[] = ['exited', 'pane-gone'];

/** Finds each message's prompt in its agent's conversation, and keeps two tabs from taking each other's. */
export class PromptFinder {
  /** For each open message, a reader of each conversation that it may be in. */
  private readonly readers = new Map<string, Map<string, Reader>>();

  constructor(
    private readonly ledger: Ledger,
    private readonly registry: Pick<TabRegistry, 'get' | 'live'>,
    private readonly clock: Clock,
  ) {
    ledger.changed.on(({ message: { id, phase } }) => {
      if (phase.is !== 'typing' && phase.is !== 'working') this.readers.delete(id);
    });
  }

  /** Agents whose conversations can be told apart only by their prompts get identical texts one at a time. */
  mustWait(message: Message, { agent }: Snapshot): boolean {
    if (!agent || !driverOf(agent.profile)?.anonymous) return false;
    return this.rivalsOf(message).some(
      ({ attempt }) => !attempt?.intoTurn && this.clock.wall() - (attempt?.submittedAt ?? 0) < LONGEST_TURN_TAKING_MS,
    );
  }

  async find(message: Message, source: ConversationSource): Promise<Finding | undefined> {
    const { attempt } = message;
    if (!attempt) return undefined;
    const { beganAt, submittedAt = beganAt, intoTurn, prompt } = attempt;
    const overdue = this.clock.wall() - submittedAt > RECORDING_MS;
    const readers = this.readers.get(message.id) ?? new Map<string, Reader>();
    this.readers.set(message.id, readers);

    const candidates: Candidate[] = [];
    for (const { id, ownership } of await this.conversationsFor(message, source, overdue)) {
      const read = readers.get(id) ?? source.driver.read(source.agent, id, beganAt);
      readers.set(id, read);
      candidates.push({ id, ownership, events: await read() });
    }
    const finding = findIn(candidates, {
      text: this.textOf(message),
      beganAt,
      promptAt: prompt?.at,
      mayBeMerged: intoTurn || overdue || prompt !== undefined,
      isClaimed: (conversation, at) =>
        !prompt &&
        this.ledger.store
          .byPromptTime(at)
          .some((other) => other.id !== message.id && other.attempt?.prompt?.conversation === conversation),
    });
    return prompt?.mixed ? { ...finding, mixed: true } : finding;
  }

  /** The conversation in which a tab's work was cut short by the end of its agent. */
  async ofCutShort(tabId: string, source: ConversationSource, since: number): Promise<string | undefined> {
    const message = this.ledger.open(tabId).find(({ setback }) => ENDS_AGENT.includes(setback?.reason));
    const { ofText } = message ? triesOf(message) : {};
    if (message?.phase.is !== 'waiting' || !ofText?.submittedAt || ofText.beganAt < since) return undefined;
    const finding = await this.find({ ...message, attempt: ofText }, source);
    this.readers.delete(message.id);
    return finding?.isLatest && !finding.mixed ? finding.conversation : undefined;
  }

  private async conversationsFor(
    message: Message,
    { driver, agent }: ConversationSource,
    overdue: boolean,
  ): Promise<Omit<Candidate, 'events'>[]> {
    const { beganAt = 0, intoTurn, prompt } = message.attempt ?? {};
    const own = (...ids: (string | undefined)[]) =>
      [...new Set(ids)].flatMap((id) => (id ? { id, ownership: 'own' as const } : []));
    const bound = this.registry.get(message.tabId)?.record.conversation?.id;
    if (driver.anonymous && prompt) return own(prompt.conversation);
    const ids = await driver.candidates(agent, beganAt);
    // Claude moves a conversation to a new id when it is sent to the background.
    if (!driver.anonymous) return own(...ids, prompt?.conversation, bound);

    const rivals = this.rivalsOf(message).map(({ tabId }) => tabId);
    const others = this.registry.live().filter(({ id, status }) => id !== message.tabId && status.agent);
    // A tab's stored conversation id can be stale, so an overdue prompt is also sought in other tabs' conversations.
    const excluding = others.filter(({ id }) => intoTurn || !overdue || rivals.includes(id));
    const taken = excluding.map(({ record }) => record.conversation?.id);
    const contested = rivals.some((id) => !this.registry.get(id)?.record.conversation?.id);
    // A prompt sent into a running turn is recorded late, so a match in another conversation is the other tab's.
    if (contested && intoTurn && bound) return own(bound);
    const ownership = contested ? 'contested' : 'free';
    return [
      ...own(bound),
      ...ids.filter((id) => id !== bound && !taken.includes(id)).map((id) => ({ id, ownership }) as const),
    ];
  }

  /** Messages with the same text, sent to the same kind of agent in other tabs, whose prompts are not found yet. */
  private rivalsOf(message: Message): Message[] {
    const agentOf = ({ tabId }: Message) => this.registry.get(tabId)?.status.agent;
    const unplaced = this.registry
      .live()
      .flatMap(({ id }) => this.ledger.open(id))
      .filter(({ attempt, tabId }) => attempt?.submittedAt && !attempt.prompt && tabId !== message.tabId);
    return unplaced.filter(
      (other) =>
        agentOf(other) === agentOf(message) && fingerprint(this.textOf(other)) === fingerprint(this.textOf(message)),
    );
  }

  private textOf(message: Message): string {
    return `${message.attempt?.precededBy ?? ''}${this.ledger.typed(message)}`;
  }
}
