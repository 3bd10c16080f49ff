import type { Adapter, FoundTurn, Subject } from '../../agents/adapters/adapter.js';
import { adapterOf } from '../../agents/adapters/index.js';
import { fingerprint } from '../../agents/adapters/transcript.js';
import { type Outcome, outcomeOnScreen } from '../../agents/screen-outcome.js';
import { pause } from '../../base/system/async.js';
import type { Snapshot } from '../tabs/snapshot.js';
import type { Tab } from '../tabs/tab.js';
import type { Ledger } from './ledger.js';
import { isCommand, type Message } from './message.js';
import type { Target } from './target.js';

/** Agents write their transcripts a moment after their screens. */
const TRANSCRIPT_LAG_MS = 3000;

interface Source {
  adapter: Adapter;
  subject: Subject;
}

/** Finds out how each turn ended, and stores its reply. */
export class Replies {
  /** By agent and text: the message that has been submitted and is not yet in any transcript. */
  private readonly unplaced = new Map<string, Message>();
  private readonly transcripts = new WeakMap<Message, Promise<FoundTurn | undefined>>();

  constructor(private readonly ledger: Ledger) {}

  /**
   * Runs `submit`, or leaves it for a later look. Two agents that are told apart only by what they were sent get the
   * same text one after the other: the second waits until the first's transcript shows it.
   */
  async submitting(message: Message, snapshot: Snapshot, submit: () => Promise<boolean>): Promise<void> {
    const source = this.sourceFor(message, snapshot);
    const key =
      source?.adapter.anonymous &&
      `${snapshot.agent?.profile.name} ${fingerprint(this.ledger.body(message).toString())}`;
    if (!source || !key) return void (await submit());
    if ((this.unplaced.get(key) ?? message) !== message) return;

    this.unplaced.set(key, message);
    const submitted = submit();
    const found = submitted
      .then((sent) => (sent ? this.search(message, source, () => true) : undefined))
      .catch(() => undefined);
    this.transcripts.set(
      message,
      found.finally(() => this.unplaced.delete(key)),
    );
    await submitted;
  }

  /**
   * `snapshot` shows the tab just after the turn. `earlier` was taken while its agent was certainly there.
   * The turn is left open if it proves not to have been over.
   */
  async conclude(
    tab: Tab,
    message: Message,
    snapshot: Snapshot,
    target: Target | undefined,
    earlier = snapshot,
  ): Promise<void> {
    const source = this.sourceFor(message, snapshot.agent ? snapshot : earlier);
    const { stateSince } = tab;
    let found = await this.transcripts.get(message);
    if (source && !(source.adapter.costly && found?.outcome)) {
      found = await this.search(message, source, ({ outcome }) => outcome !== undefined, found?.transcript);
    }
    if (!message.turn) return;
    if (found && found.transcript !== tab.record.transcript) tab.note({ transcript: found.transcript });

    const body = this.ledger.body(message).toString();
    if (source && !found?.outcome && this.mayGoOn(tab, message, stateSince)) return;
    if (found?.outcome) this.store(message, found.outcome, 'transcript');
    else if (isCommand(message, body)) this.ledger.end(message, 'delivered');
    else if (!target) this.ledger.end(message, 'failed', 'exited');
    else {
      const conversation = target.reading.composer?.above ?? snapshot.observation.screen.rows;
      const shown = outcomeOnScreen(conversation, body, target.profile.screen);
      // A transcript that has the prompt and no reply outweighs whatever is on the screen.
      if (shown && (!found || 'failure' in shown)) this.store(message, shown, 'screen');
      else this.ledger.end(message, found ? 'failed' : 'delivered', found ? 'interrupted' : 'no-reply-seen');
    }
  }

  /** Whether the tab has left the rest that began at `stateSince`, for work that could be this message's turn. */
  private mayGoOn(tab: Tab, message: Message, stateSince: number): boolean {
    const last = this.ledger.lastTyped(tab.id);
    const worked = ['busy', 'blocked'].includes(tab.status.state) || tab.stateSince !== stateSince;
    return worked && (last === message || !!(last?.now && last.turn));
  }

  private store(message: Message, outcome: Outcome, source: Message['replySource']): void {
    if ('reply' in outcome) this.ledger.answer(message, outcome.reply, source);
    else this.ledger.end(message, 'failed', outcome.failure);
  }

  private sourceFor(message: Message, { agent }: Snapshot): Source | undefined {
    const adapter = agent && adapterOf(agent.profile);
    if (!adapter || isCommand(message, this.ledger.body(message).toString())) return undefined;
    return { adapter, subject: agent.subject };
  }

  private async search(
    message: Message,
    { adapter, subject }: Source,
    enough: (turn: FoundTurn) => boolean,
    transcript?: string,
  ) {
    const query = { prompt: this.ledger.body(message).toString(), since: message.typedAt ?? 0, transcript };
    const deadline = Date.now() + TRANSCRIPT_LAG_MS;
    for (let delay = 10; ; delay = Math.min(2 * delay, 200)) {
      const late = Date.now() > deadline;
      const found = await adapter.findTurn(subject, query);
      if ((found && enough(found)) || late) return found;
      await pause(delay);
    }
  }
}
