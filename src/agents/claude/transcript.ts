import { type Happening, textAfter } from '../events.js';
import { type LineParser, type Parts, textOfParts } from '../json-lines.js';
import { refusalOf, stoppedFor } from '../refusals.js';

interface Block {
  type?: string;
  id?: string;
  tool_use_id?: string;
  text?: string;
  name?: string;
  input?: { plan?: string };
}

type Tokens = Partial<Record<`${'' | 'cache_read_' | 'cache_creation_'}input_tokens` | 'output_tokens', number>>;

export interface Line {
  type: string;
  subtype?: string;
  timestamp?: string;
  isSidechain?: boolean;
  isMeta?: boolean;
  isCompactSummary?: boolean;
  isApiErrorMessage?: boolean;
  isAbortedMidStream?: boolean;
  apiErrorStatus?: number;
  error?: string;
  quotaLimits?: { resetsAt?: number };
  origin?: { kind: string };
  promptSource?: string;
  message: { id?: string; model?: string; content: string | Block[]; stop_reason?: string | null; usage?: Tokens };
  attachment?: { type: string; prompt: Parts; commandMode?: string; origin?: { kind: string } };
  toolUseResult?: { status?: string; agentId?: string; taskId?: string; resumedAgentId?: string };
  compactMetadata?: { postTokens?: number };
  pendingBackgroundAgentCount?: number;
  pendingWorkflowCount?: number;
  /** Of a `queue-operation` or a notice. */
  content?: string;
}

type Events = ReturnType<LineParser<Line>>;

const ENDINGS = ['turn-end', 'interrupt', 'error', 'limit', 'signed-out'];
const STOPS_BY_ITSELF = ['end_turn', 'stop_sequence'];
/** After these, claude has the model pick up where it was. */
const CONTINUED_AFTER = ['max_tokens', 'model_context_window_exceeded', 'pause_turn'];

const tagged = (text: string, tag: string) => text.match(new RegExp(`<${tag}>(.*?)</${tag}>`, 's'))?.[1];
const tasksIn = (text: string) => text.match(/(?<=<task-id>)[^<]+/g) ?? [];

function commandIn(text: string): string | undefined {
  if (text.startsWith('<bash-input>')) return `!${tagged(text, 'bash-input')}`;
  if (!text.startsWith('<command-')) return undefined;
  return `${tagged(text, 'command-name')} ${tagged(text, 'command-args') ?? ''}`.trim();
}

function continuationIn(notice = ''): Events {
  if (/^Automatic continue (cancelled|stopped|was turned off)/.test(notice))
    return [{ type: 'continuation', armed: false }];
  const armed = /^(Usage limit reached|Claude Code will).* continu\w+ automatically/i.test(notice);
  return armed ? [{ type: 'continuation', armed }] : [];
}

class Parser {
  /** One message of the model's is written as a line for each of its blocks. */
  private message = { id: undefined as string | undefined, text: '', pieces: '', input: 0, output: 0 };
  /** The earlier pieces of a reply that met the limit on output tokens. */
  private pieces = '';
  private readonly openCalls = new Set<string | undefined>();
  /** A command is a prompt only if the model answers it. */
  private command: Events = [];
  private readonly running = new Set<string>();
  /** Subagents whose report waits in claude's own queue. */
  private readonly reporting = new Set<string>();

  private inTurn = true;

  parse(line: Line): Events {
    const events = this.eventsOf(line);
    for (const { type } of events) this.inTurn = type === 'prompt' || (this.inTurn && !ENDINGS.includes(type));
    if (events.some(({ type }) => type === 'prompt' || type === 'tool-call')) this.pieces = '';
    if (!this.inTurn) this.openCalls.clear();
    return events;
  }

  private afterResults({ message: { content } }: Line): Events {
    const closed =
      typeof content === 'string' ? [] : content.filter((block) => this.openCalls.delete(block.tool_use_id));
    return closed.length > 0 && this.openCalls.size === 0 ? [{ type: 'request' }] : [];
  }

  private eventsOf(line: Line): Events {
    const { type, attachment } = line;
    if (line.isSidechain) return [];
    if (type === 'assistant') return [...this.command.splice(0), ...this.assistant(line)];
    if (type === 'user') return [...this.user(line), ...this.afterResults(line)];
    if (type === 'system') return this.system(line);
    if (type === 'queue-operation') for (const id of tasksIn(line.content ?? '')) this.reporting.add(id);
    if (attachment?.type !== 'queued_command') return [];
    const origin = attachment.commandMode === 'task-notification' ? 'task-notification' : attachment.origin?.kind;
    return this.prompt(textOfParts(attachment.prompt), origin, true);
  }

  private user({ message, toolUseResult, isMeta, isCompactSummary, origin, promptSource, timestamp }: Line): Events {
    const { status, agentId, taskId, resumedAgentId } = toolUseResult ?? {};
    const id = status === 'async_launched' ? (agentId ?? taskId) : resumedAgentId;
    if (id) {
      this.running.add(id);
      return [{ type: 'subagent-started', id }];
    }
    if (origin?.kind === 'auto-continuation') return [{ type: 'prompt', by: 'agent', about: 'limit' }];
    const text = textOfParts(message.content);
    if (isMeta && text.startsWith('Stop hook feedback')) return [{ type: 'prompt', by: 'agent', about: 'last-turn' }];
    if (!text || isCompactSummary || (isMeta && !origin)) return [];
    if (origin?.kind !== 'human' && text.startsWith('[Request interrupted')) return [{ type: 'interrupt' }];
    if (/^<(local-command-|bash-std)/.test(text)) return continuationIn(tagged(text, 'local-command-stdout'));
    const command = commandIn(text);
    this.command = command ? [{ type: 'prompt', by: 'user', text: command, at: Date.parse(timestamp ?? '') }] : [];
    return command ? [] : this.prompt(text, origin?.kind, promptSource === 'queued' && this.inTurn);
  }

  private prompt(text: string, origin: string | undefined, joins: boolean): Events {
    const reports = origin === 'task-notification' || (!origin && text.startsWith('<task-notification>'));
    // A message from another session counts as a typed prompt.
    if (!reports) return [{ type: 'prompt', by: 'user', text: text.replace(/<\/?pasted_content[^>]*>/g, ''), joins }];
    const ids = tasksIn(text);
    for (const id of ids) for (const set of [this.running, this.reporting]) set.delete(id);
    // Reports that waited together are answered in one turn. The id of a background shell starts with b.
    const subagents = ids.filter((id) => !id.startsWith('b'));
    if (subagents.length === 0) return [{ type: 'prompt', by: 'agent', about: 'other', joins: true }];
    return subagents.flatMap((id): Happening[] => [
      { type: 'prompt', by: 'agent', about: { subagent: id }, joins: true },
      { type: 'subagent-ended', id },
    ]);
  }

  private assistant(line: Line): Events {
    const { id, model, content, stop_reason, usage = {} } = line.message;
    const text = textOfParts(content);
    if (line.isApiErrorMessage) {
      const { resetsAt } = line.quotaLimits ?? {};
      const facts = resetsAt ? { resetsAt: resetsAt * 1000, mayContinue: true } : {};
      const refusal = refusalOf({ status: line.apiErrorStatus, kind: line.error, words: text }, facts);
      const isCutOff = stop_reason === 'refusal' || line.error === 'max_output_tokens';
      return isCutOff ? [{ type: 'cut-off', words: refusal.words ?? text }, refusal] : [refusal];
    }
    // Claude fills in an answer of its own where a resumed conversation ends in a prompt.
    if (model === '<synthetic>') return [];

    const before = this.message.id === id ? this.message : { text: '', pieces: this.pieces, input: 0, output: 0 };
    const { input_tokens = 0, cache_read_input_tokens = 0, cache_creation_input_tokens = 0, output_tokens = 0 } = usage;
    const input = input_tokens + cache_read_input_tokens + cache_creation_input_tokens;
    this.message = { id, text: before.text + text, pieces: before.pieces, input, output: output_tokens };

    const events: Events = [];
    const final = STOPS_BY_ITSELF.includes(stop_reason ?? '') && !line.isAbortedMidStream;
    const said = textAfter(before.pieces, this.message.text, final);
    if (text.trim()) events.push(said);
    for (const block of typeof content === 'string' ? [] : content) {
      if (block.name === 'ExitPlanMode' && block.input?.plan) events.push({ type: 'plan', text: block.input.plan });
      if (block.type !== 'tool_use') continue;
      this.openCalls.add(block.id);
      events.push({ type: 'tool-call' });
    }
    const stoppedEarly = stop_reason && stop_reason !== 'tool_use' && !STOPS_BY_ITSELF.includes(stop_reason);
    if (stoppedEarly && this.openCalls.size === 0) events.push(stoppedFor(stop_reason));
    this.pieces = CONTINUED_AFTER.includes(stop_reason ?? '') ? said.text : '';
    const more = { input: input - before.input, output: output_tokens - before.output };
    return more.input > 0 || more.output > 0 ? [...events, { type: 'usage', ...more }] : events;
  }

  private system(line: Line): Events {
    const { subtype, content, compactMetadata, pendingBackgroundAgentCount, pendingWorkflowCount } = line;
    if (subtype === 'informational') return continuationIn(content);
    if (subtype === 'local_command') return continuationIn(tagged(content ?? '', 'local-command-stdout'));
    if (subtype === 'compact_boundary') return [{ type: 'compaction', tokensLeft: compactMetadata?.postTokens }];
    if (subtype !== 'turn_duration') return [];
    if (pendingBackgroundAgentCount || pendingWorkflowCount) return [{ type: 'turn-end' }];
    // A subagent that the model stopped or read itself never reports. A late report may follow, so the turn stays open.
    const silent = [...this.running].filter((id) => !this.reporting.has(id));
    for (const id of silent) this.running.delete(id);
    return silent.length > 0 ? silent.map((id) => ({ type: 'subagent-ended', id })) : [{ type: 'turn-end' }];
  }
}

export function newParser(): LineParser<Line> {
  const parser = new Parser();
  return (line) => parser.parse(line);
}

export function newSubagentParser(): LineParser<Line> {
  const parser = new Parser();
  return (line) => parser.parse({ ...line, isSidechain: false });
}
