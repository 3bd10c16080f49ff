import type { Usage } from '../protocol/views.js';
import type { ConversationEvent, Refusal } from './events.js';

export type Failure = 'rate-limit' | 'signed-out' | 'api-error' | 'incomplete' | 'interrupted';

/** All that an agent did for one prompt, over however many turns. */
export interface Work {
  /** Absent for work that began before the first event, or that the agent began by itself. */
  prompt?: string;
  startedAt: number;
  /** The time of its newest event. */
  lastAt: number;
  /** `replied`: the model has stopped, but the agent has not said that the turn is over, and a hook may go on. */
  turn: 'running' | 'replied' | 'ended';
  /** Subagents started for this prompt that have not ended. */
  subagents: Set<string>;
  said?: string;
  /** The reply is not exactly the model's last message: it was joined from pieces, or a tool call came after it. */
  isLoose?: boolean;
  plan?: string;
  failure?: Failure;
  /** What the vendor said of the failure. */
  detail?: string;
  /** The failure that the work ends with, if the agent records nothing more. */
  trouble?: Refusal;
  /** Why the model's last message is not whole. */
  cutOff?: string;
  /** Since when the agent has been waiting for the model, however often it has asked. */
  askedAt?: number;
  usedTools: boolean;
  usage?: Usage;
  /** The model answered it and another prompt as one. */
  shared: boolean;
  /** The model said or did something for it. */
  begun: boolean;
  /** The turn's prompt is no longer in the conversation. */
  withdrawn: boolean;
  /** After a limit: the agent will continue by itself, or has yet to say whether it will. */
  continuation?: 'armed' | 'undecided';
}

type Event<Type> = ConversationEvent & { type: Type };

type Stop = Refusal | { type: 'interrupt'; words?: undefined };

const FAILURES = {
  limit: 'rate-limit',
  'signed-out': 'signed-out',
  error: 'api-error',
  interrupt: 'interrupted',
} as const;

export const failedBy = ({ type, words }: Stop): { failure: Failure; detail?: string } => ({
  failure: FAILURES[type],
  detail: words,
});

/** Works out, event by event, which prompts the agent is working on. */
class Attribution {
  readonly works: Work[] = [];
  /** The works that the present turn is for: more than one once a prompt has joined it. */
  private served: Work[];
  /** The works that have met a limit since the model last spoke. A continuation resumes them all. */
  private limited: Work[] = [];
  private armed = false;
  /** When the model was first asked. Repeated cut-offs count as one wait. */
  private readonly firstAsked = new Map<Work, number>();
  private readonly starters = new Map<string, Work[]>();

  constructor(firstAt: number) {
    this.served = [this.open(firstAt)];
  }

  take(event: ConversationEvent): void {
    switch (event.type) {
      case 'prompt':
        this.prompted(event);
        break;
      case 'text':
        this.produced(event.at, {
          ...(event.text.trim() && { said: event.text, isLoose: event.isPieced }),
          turn: event.final ? 'replied' : 'running',
          askedAt: event.final ? undefined : event.at,
        });
        break;
      case 'cut-off':
        for (const work of this.unended())
          Object.assign(work, {
            cutOff: event.words,
            turn: 'replied',
            askedAt: this.firstAsked.get(work),
            lastAt: event.at,
          });
        break;
      case 'request':
        for (const work of this.unended().filter(({ askedAt }) => askedAt === undefined)) this.asks(work, event.at);
        break;
      case 'compaction':
        for (const work of this.unended()) work.askedAt &&= event.at;
        break;
      case 'plan':
        this.produced(event.at, { plan: event.text });
        break;
      case 'tool-call':
        this.produced(event.at, { turn: 'running', usedTools: true, isLoose: true, askedAt: undefined });
        break;
      case 'subagent-started':
        this.delegated(event.id, event.at);
        break;
      case 'subagent-ended':
        for (const work of this.starters.get(event.id) ?? [])
          if (work.subagents.delete(event.id) && !work.failure) work.lastAt = event.at;
        break;
      case 'subagent-request':
        for (const work of this.starters.get(event.id) ?? [])
          if (work.subagents.has(event.id) && !work.failure) work.askedAt ??= event.at;
        break;
      case 'limit':
        this.endTurn(event.at, event);
        this.limited = [
          ...new Set([...this.limited, ...this.served.filter(({ failure }) => failure === 'rate-limit')]),
        ];
        this.expect(this.armed ? 'armed' : event.mayContinue ? 'undecided' : undefined);
        break;
      case 'continuation':
        this.expect(event.armed ? 'armed' : undefined);
        break;
      case 'error':
      case 'signed-out':
      case 'interrupt':
        this.endTurn(event.at, event);
        break;
      case 'trouble':
        for (const work of this.unended().filter(isUnanswered))
          Object.assign(work, { trouble: event.cause, turn: 'running', lastAt: event.at });
        break;
      case 'turn-end':
        this.endTurn(event.at);
        break;
      case 'prompt-withdrawn':
        for (const work of this.served) work.withdrawn = true;
        break;
      case 'usage':
        for (const work of this.unended()) {
          const { input = 0, output = 0 } = work.usage ?? {};
          work.usage = { input: input + event.input, output: output + event.output };
        }
    }
  }

  private asks(work: Work, at: number): void {
    work.askedAt = at;
    this.firstAsked.set(work, at);
  }

  private unended(): Work[] {
    return this.served.filter(({ turn }) => turn !== 'ended');
  }

  private expect(continuation: Work['continuation']): void {
    this.armed = continuation === 'armed';
    for (const work of this.limited) work.continuation = continuation;
  }

  private open(at: number, prompt?: string): Work {
    const flags = { shared: false, begun: false, usedTools: false, withdrawn: false };
    const work: Work = { prompt, startedAt: at, lastAt: at, turn: 'running', subagents: new Set(), ...flags };
    this.works.push(work);
    return work;
  }

  private prompted(event: Event<'prompt'>): void {
    const joined = event.joins ? this.served.filter(({ turn }) => turn === 'running') : [];
    // News of a background shell, in mid-turn, asks for no answer of its own.
    if (event.by === 'agent' && event.about === 'other' && joined.length > 0) return;
    const asking = this.askedFor(event);
    // An earlier work that was answered keeps its answer. An unanswered one that does not join this turn was cut short.
    this.served = this.served.filter((work) => !joined.includes(work) && !asking.includes(work));
    this.endTurn(undefined, { type: 'interrupt' });
    this.served = [...new Set([...joined, ...asking])];
    for (const work of this.served) {
      Object.assign(work, { turn: 'running', lastAt: event.at, shared: work.shared || this.served.length > 1 });
      this.asks(work, event.at);
    }
  }

  private askedFor(event: Event<'prompt'>): Work[] {
    if (event.by === 'user') return [this.open(event.at, event.text)];
    const { about } = event;
    if (about === 'limit') {
      this.expect(undefined);
      for (const work of this.limited) Object.assign(work, { failure: undefined, detail: undefined });
      return this.limited.length > 0 ? this.limited.splice(0) : [this.open(event.at)];
    }
    const earlier = about === 'last-turn' ? this.served : about === 'other' ? [] : this.starters.get(about.subagent);
    const going = earlier?.filter(({ failure }) => !failure) ?? [];
    return going.length > 0 ? going : [this.open(event.at)];
  }

  /** The works that caused an event. A prompt whose turn is over is never one of them. */
  private causesAt(at: number): Work[] {
    if (this.served.every(({ turn }) => turn === 'ended')) this.served = [this.open(at)];
    return this.served;
  }

  /** A subagent that is given more to do while it runs works for both prompts. */
  private delegated(id: string, at: number): void {
    const waiting = this.starters.get(id)?.filter(({ subagents }) => subagents.has(id)) ?? [];
    const starters = [...new Set([...waiting, ...this.causesAt(at)])];
    this.starters.set(id, starters);
    for (const work of starters) work.subagents.add(id);
  }

  private produced(at: number, changes: Partial<Work>): void {
    this.expect(undefined);
    this.limited = [];
    const mended = { trouble: undefined, cutOff: undefined };
    for (const work of this.causesAt(at)) Object.assign(work, changes, mended, { lastAt: at, begun: true });
  }

  /** `stop` applies only to unanswered works. With no time, the end is known only from the next prompt. */
  private endTurn(at: number | undefined, stop?: Stop): void {
    for (const work of this.unended()) {
      const cause = (at === undefined && work.trouble) || stop;
      const isOnlyCutOff = work.cutOff && (cause?.type === 'error' || (at === undefined && !work.trouble));
      if (cause && isUnanswered(work) && !isOnlyCutOff) Object.assign(work, failedBy(cause));
      Object.assign(work, { turn: 'ended', lastAt: at ?? work.lastAt, askedAt: undefined });
    }
  }
}

const isUnanswered = ({ turn, cutOff }: Work) => turn === 'running' || cutOff !== undefined;

/** Why finished work has no answer, if it has none. */
function whyUnanswered(work: Work): string | undefined {
  if (work.failure || work.turn === 'running' || work.subagents.size > 0) return undefined;
  return work.cutOff ?? (replyOf(work) || work.usedTools ? undefined : 'the reply was empty');
}

/** Each prompt's work, in the order they began. */
export function worksOf(events: ConversationEvent[]): Work[] {
  const attribution = new Attribution(events[0]?.at ?? 0);
  for (const event of events) attribution.take(event);
  return attribution.works.map((work) => {
    const detail = whyUnanswered(work);
    return detail ? { ...work, failure: 'incomplete', detail } : work;
  });
}

export const runningSubagents = (events: ConversationEvent[]): Set<string> =>
  new Set(
    events.some(({ type }) => type === 'subagent-started')
      ? worksOf(events).flatMap(({ subagents }) => [...subagents])
      : [],
  );

/** What a subagent's own conversation says of its wait for the model, as an event of its parent's. */
export function requestOf(id: string, ownEvents: ConversationEvent[]): ConversationEvent[] {
  const at = ownEvents.length > 0 ? worksOf(ownEvents).at(-1)?.askedAt : undefined;
  return at === undefined ? [] : [{ type: 'subagent-request', id, at }];
}

/** Whether the conversation shows that the agent has nothing more to do for the prompt. */
export const isOver = ({ turn, failure, subagents }: Work): boolean =>
  turn === 'ended' && (failure !== undefined || subagents.size === 0);

export function replyOf({ said = '', plan }: Work): string {
  return plan === undefined ? said : `${said.trim()}\n\n${plan.trim()}`.trim();
}
