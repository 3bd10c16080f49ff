import { isFullScreen } from '../../../agents/caret.js';
import { STILL_SCREEN_MS } from '../../../agents/classify.js';
import { holdsAgain } from '../../../agents/composer.js';
import { refusalOf } from '../../../agents/refusals.js';
import { textOf } from '../../../agents/screen.js';
import { outcomeOnScreen } from '../../../agents/screen-outcome.js';
import type { Work } from '../../../agents/work.js';
import { squeeze } from '../../../protocol/text.js';
import { isCommand } from '../../messages/body.js';
import { isLimitOrLogin, type Message } from '../../messages/message.js';
import type { MessageEvent } from '../../messages/transition.js';
import { type ConversationSource, runningSource, storedSource } from '../../tabs/conversation-source.js';
import { limitEnd, limitMet, loginRefused } from '../../tabs/limit.js';
import type { Snapshot } from '../../tabs/snapshot.js';
import type { Tab } from '../../tabs/tab.js';
import type { InputTracker } from '../delivery/input-tracker.js';
import type { Target } from '../delivery/target.js';
import type { Finding } from '../prompts/finding.js';
import { retriesOf, stallOf, withOwnRequest } from './stall.js';
import { type Rest, TRANSCRIPT_LAG_MS, verdictOn } from './verdict.js';

/** The most often that a conversation is read while its agent works, once the prompt has been found in it. */
const BUSY_READ_MS = 350;
/** Reading any sooner would take the processor from an agent that is making its request. */
const FIRST_READ_MS = 100;
/** The interval between reads while a prompt or an ending is expected at any moment. */
const EXPECTANT_MS = 20;
/** While a limit has stopped the work, perhaps for hours. */
const STALLED_MS = 2000;

interface Look {
  snapshot: Snapshot;
  target: Target | undefined;
}

/** What has been seen of one message's work. None of it is stored, as a new daemon can see it again. */
interface Watch {
  since: number;
  readAt: number;
  lastEventAt?: number;
  rest?: { since: number; latest: Look };
  /** The agent has said that all its work is over, so the next message need not wait for the transcript. */
  released?: boolean;
  delegated?: boolean;
}

/** The agent that took the message has exited, even if another runs in its place. */
const isGone = ({ attempt }: Message, { target, snapshot: { agent, suspended } }: Look): boolean =>
  (!target && !suspended) || (!!agent && (attempt?.pid ?? agent.process.pid) !== agent.process.pid);

function isInComposer({ attempt }: Message, text: string, { target }: Look): boolean {
  const composer = target?.reading.composer;
  return !!composer && !!squeeze(text) && holdsAgain(composer, text, attempt?.echo);
}

function isStillClearing({ attempt }: Message, { target, snapshot }: Look): boolean {
  const { screen, stallMs = 0 } = target?.profile ?? {};
  if (!attempt?.clears || !screen?.cleared || snapshot.at - attempt.beganAt > 3 * stallMs) return false;
  return (
    !screen.cleared.test(textOf(snapshot.observation.screen.rows)) || snapshot.observation.quietMs < STILL_SCREEN_MS
  );
}

/** Any other ending may be a usage limit, which only the transcript shows, and which must hold the next message. */
function endedWell(rest: Rest): boolean {
  const shown = rest.onScreen();
  return !!shown && 'reply' in shown && !/limit|credit|quota|\blogin\b|\b40[13]\b/i.test(shown.reply.slice(-600));
}

const spokenDuration = (ms: number) =>
  ms < 120_000 ? `${Math.round(ms / 1000)} s` : `${Math.round(ms / 60_000)} minutes`;

function noAnswerAmong(working: Message[]): Tab['noAnswer'] {
  const { attempt } = working.find(({ attempt }) => attempt?.stalled === 'no-answer') ?? {};
  return attempt ? { since: attempt.stalledAt ?? 0, cause: attempt.detail ?? '' } : undefined;
}

/** Reads the outcome of each message that one tab's agent has taken. */
export class Settler {
  private watches = new Map<string, Watch>();
  private sawSubagents = false;
  private source: ConversationSource | undefined;

  constructor(private readonly input: InputTracker) {}

  get hasWork(): boolean {
    return this.working().length > 0 || this.sawSubagents;
  }

  /** How soon the next review could find something that the tab's output would not announce. */
  get pollMs(): number {
    const now = this.input.services.clock.now();
    const waits = this.working().map(({ id, attempt }) => {
      if (attempt?.stalled) return STALLED_MS;
      const { rest, delegated } = this.watches.get(id) ?? {};
      const restedMs = rest ? now - rest.since : Number.POSITIVE_INFINITY;
      return restedMs < TRANSCRIPT_LAG_MS && !delegated ? EXPECTANT_MS + restedMs / 10 : BUSY_READ_MS;
    });
    return Math.min(...waits);
  }

  get mayBeWorking(): boolean {
    return this.working().some(({ id }) => !this.watches.get(id)?.released);
  }

  /** Finds the message's prompt, and binds the tab to that conversation. Undefined if there is none to read. */
  async lookUp(message: Message, snapshot: Snapshot): Promise<Finding | undefined> {
    const { tab, services } = this.input;
    const source = this.sourceAt(snapshot);
    if (!source || isCommand(message, this.input.textOf(message))) return undefined;
    const finding = await services.promptFinder.find(message, source);
    const { work, conversation, events } = finding ?? {};
    if (events) tab.noteLimit(events);
    if (!work || !conversation || message.attempt?.prompt?.conversation === conversation) return finding;
    services.ledger.record(message, {
      type: 'recorded',
      prompt: { conversation, at: work.startedAt, mixed: finding?.mixed },
    });
    if (!finding?.mixed && finding?.isLatest) tab.bindTo(conversation, snapshot);
    return finding;
  }

  async review(snapshot: Snapshot): Promise<void> {
    const { input } = this;
    const working = this.working();
    const unwatched = (): Watch => ({ since: snapshot.tick, readAt: Number.NEGATIVE_INFINITY });
    this.watches = new Map(working.map(({ id }) => [id, this.watches.get(id) ?? unwatched()]));
    const look = { snapshot, target: working.length > 0 ? input.targetIn(snapshot) : undefined };
    for (const message of working) {
      const watch = this.watches.get(message.id) ?? unwatched();
      const outcome = await this.outcomeOf(message, watch, look);
      if (outcome) input.services.ledger.record(message, outcome);
    }
    this.sawSubagents = this.working().some(({ id }) => this.watches.get(id)?.delegated);
    input.tab.setDelegating(this.sawSubagents);
    input.tab.setNoAnswer(noAnswerAmong(this.working()));
  }

  private async outcomeOf(message: Message, watch: Watch, look: Look): Promise<MessageEvent | undefined> {
    const { input } = this;
    const { clock } = input.services;
    const text = input.textOf(message);
    const superseded = this.isSuperseded(message, watch);
    if (isCommand(message, text))
      return (!input.awaitsEffect && !isStillClearing(message, look)) || superseded ? { type: 'ended' } : undefined;

    if (!superseded) this.followRest(message, watch, look);
    if (input.lastMessage?.id === message.id && !message.attempt?.copyRemains && isInComposer(message, text, look))
      input.services.ledger.record(message, { type: 'copy-seen' });
    const { intoTurn = false, prompt } = message.attempt ?? {};
    const agentBusy = look.target?.reading.activity === 'busy';
    const gapMs = agentBusy && !watch.rest && (prompt || intoTurn) ? BUSY_READ_MS : 0;
    const justBegun = !watch.rest && clock.now() - watch.since < FIRST_READ_MS;
    if (justBegun || clock.now() - watch.readAt < gapMs) return undefined;
    const finding = await this.lookUp(message, look.snapshot);
    watch.readAt = clock.now();

    const { work } = finding ?? {};
    if (work?.begun || work?.failure) input.sawTurnOf(message);
    // A snapshot from before the newest event cannot show that the agent has stopped since.
    if (work && work.lastAt !== watch.lastEventAt && work.lastAt > (watch.rest?.latest.snapshot.at ?? 0))
      watch.rest = undefined;
    else if (work && watch.rest && work.lastAt !== watch.lastEventAt) watch.rest.since = clock.now();
    watch.lastEventAt = work?.lastAt;

    const rest = this.restOf(message, text, watch);
    watch.delegated = (work?.subagents.size ?? 0) > 0;
    if (work) this.followRetries(message, finding?.isLatest ? withOwnRequest(work) : work, look);
    if (work && this.isStalledNow(message, work, look)) {
      watch.released = false;
      return undefined;
    }
    // An agent looks idle between the turns that it has queued.
    const alone = !message.exclusive && !watch.delegated && !this.working().some(({ attempt }) => attempt?.intoTurn);
    watch.released = rest?.total && alone && (watch.released || endedWell(rest));
    const outcome = verdictOn({ intoTurn, finding, agentBusy: agentBusy && !superseded && !rest, rest });
    if (outcome?.type === 'answered' && input.tab.record.limit && !work) input.tab.note({ limit: undefined });
    if (outcome && finding?.conversation) input.tab.noteContext(finding.conversation, finding.contextTokens);
    if (outcome?.type === 'failed' && isLimitOrLogin(outcome.reason) && !work?.failure) {
      if (work?.trouble) input.tab.noteLimit([{ ...work.trouble, at: work.lastAt }]);
      else this.noteLimitOnScreen(message, outcome);
    }
    return outcome;
  }

  private followRetries(message: Message, work: Work, { target, snapshot }: Look): void {
    const { tab, services } = this.input;
    const { stalled } = message.attempt ?? {};
    if (!target || stalled === 'timer' || stalled === 'dialog') return;
    const [now, { noAnswerMs, screen }] = [services.clock.wall(), target.profile];
    const words = screen?.retrying?.exec(textOf(snapshot.observation.screen.rows))?.[0];
    const trouble = work.trouble ?? (words ? refusalOf({ words }) : undefined);
    const until = retriesOf({ ...work, trouble }, now, noAnswerMs);
    // Between two tries the screen may not say why.
    if (until === 'no-answer' && !trouble && stalled) return;
    if (!until && stalled) services.ledger.record(message, { type: 'unstalled' });
    if (
      !until ||
      (target.reading.activity !== 'busy' && !(work.subagents.size > 0 && target.reading.activity === 'idle'))
    )
      return;
    // The agent may keep retrying after the tab's limit has run out, and records none of that.
    const at = trouble?.type === 'limit' && trouble.needsPerson ? work.lastAt : now;
    if (until === 'retrying' && trouble && !tab.limited) tab.noteLimit([{ ...trouble, at }]);
    const waited = `its agent has waited for one answer of its model for over ${spokenDuration(noAnswerMs)}`;
    const detail = until === 'retrying' ? trouble?.words : [waited, trouble?.words].filter(Boolean).join(': ');
    if (until !== stalled) services.ledger.record(message, { type: 'stalled', until, progressed: work.begun, detail });
  }

  private isStalledNow(message: Message, work: Work, look: Look): boolean {
    const { tab, services } = this.input;
    if (!work.continuation && !message.attempt?.stalled) return false;
    const timer = { wallTime: services.clock.wall(), limitEnd: limitEnd(tab.record), agentGone: isGone(message, look) };
    const { waits, events } = stallOf(message.attempt?.stalled, work, timer);
    for (const event of events) services.ledger.record(message, event);
    return waits;
  }

  /** A screen is weak evidence, so it is believed only where messages would otherwise be sent into the limit. */
  private noteLimitOnScreen(message: Message, { reason, detail }: { reason: string; detail?: string }): void {
    const { tab, services } = this.input;
    if (services.ledger.queued(tab.id).length === 0 && !message.persist && !services.supervisor.hasOffer(tab)) return;
    const [{ limit }, at, agent] = [tab.record, services.clock.wall(), tab.status.agent ?? undefined];
    tab.note({
      limit: reason === 'signed-out' ? loginRefused(limit, detail, at, agent) : limitMet(limit, {}, at, agent),
    });
  }

  /** Whether the agent has since taken a later message, which the screen now describes. */
  private isSuperseded(message: Message, { rest }: Watch): boolean {
    const last = this.input.lastMessage;
    return rest !== undefined && !!last && last.id !== message.id && !last.attempt?.intoTurn;
  }

  private followRest(message: Message, watch: Watch, look: Look): void {
    const { snapshot, target } = look;
    const resting = isGone(message, look) || (target?.reading.activity === 'idle' && !this.input.awaitsEffect);
    watch.rest = resting ? { since: snapshot.tick, ...watch.rest, latest: look } : undefined;
    if (!resting) watch.released = false;
  }

  private restOf(message: Message, text: string, { rest }: Watch): Rest | undefined {
    if (!rest) return undefined;
    const { snapshot, target } = rest.latest;
    const { composer, reports = [] } = target?.reading ?? {};
    return {
      forMs: this.input.services.clock.now() - rest.since,
      agentGone: isGone(message, rest.latest),
      blankMs: target?.profile.blankMs,
      total: reports.some(({ coversSubagents, activity }) => coversSubagents && activity === 'idle'),
      backInComposer: isInComposer(message, text, rest.latest),
      onScreen() {
        const { screen } = snapshot.observation;
        // A program that reads lines has its next prompt on the caret's row.
        const shown = outcomeOnScreen(
          composer?.above ?? screen.rows.slice(0, isFullScreen(screen) ? undefined : screen.cursor.y),
          text,
          target?.profile.screen,
        );
        return shown && 'reply' in shown && !composer && isFullScreen(screen) ? { ...shown, partial: true } : shown;
      },
    };
  }

  /** An agent that has just exited has left its conversation behind. */
  private sourceAt(snapshot: Snapshot): ConversationSource | undefined {
    const { input } = this;
    if (snapshot.agent) this.source = runningSource(snapshot.agent);
    else if (input.targetIn(snapshot)) this.source = undefined;
    else this.source ??= storedSource(input.tab.record, input.services.config.readOrLastGood().profiles);
    return this.source;
  }

  private working(): Message[] {
    return this.input.services.ledger.working(this.input.tab.id);
  }
}
