import { parseJson } from '../../base/system/expected.js';
import type { Happening } from '../events.js';
import { type LineParser, type Parts, textOfParts } from '../json-lines.js';
import { refusalOf } from '../refusals.js';

interface Item {
  type: string;
  content: Parts;
  text: string;
  phase?: string;
  tool?: string;
  status?: string;
  receiver_thread_ids?: string[];
  id?: string;
  kind?: string;
  agent_thread_id?: string;
}

interface Tokens {
  input_tokens: number;
  output_tokens: number;
  total_tokens: number;
}

interface RateWindow {
  used_percent: number;
  resets_at?: number;
}

export interface Line {
  type: string;
  timestamp?: string;
  payload: {
    name?: string;
    call_id?: string;
    type?: string;
    role?: string;
    content: Parts;
    output?: unknown;
    item?: Item;
    message?: string;
    phase?: string;
    error?: { message?: string; codex_error_info?: unknown };
    turn_attribution?: { turn_trigger?: string };
    goal?: { status: string };
    info?: { total_token_usage: Tokens; last_token_usage: Tokens };
    rate_limits?: { primary?: RateWindow; secondary?: RateWindow };
  };
}

type Payload = Line['payload'];
type Events = ReturnType<LineParser<Line>>;

const STOPPED_EARLY = /^Incomplete response|content.filter|_policy|policy_violation|invalid_prompt/i;

/** While a goal is active codex starts turn after turn for it, so it keeps the work open as a subagent does. */
export const GOAL = 'goal';

const goalEvent = (status: string): Happening => ({
  type: status === 'active' ? 'subagent-started' : 'subagent-ended',
  id: GOAL,
});

class Parser {
  private atTaskStart = false;
  /** Said in the response under way. A prompt that steers the turn cuts a response off, and then it is no answer. */
  private answer: string | undefined;
  /** The text that ended a response. Only later lines show whether it was complete. */
  private lastWord: Events = [];
  /** The names of the tools that are running, by call. */
  private readonly openCalls = new Map<string | undefined, string | undefined>();
  private totalTokens: number | undefined;
  private resetsAt: number | undefined;

  parse({ type, payload, timestamp = '' }: Line): Events {
    if (type === 'compacted') return [{ type: 'compaction' }];
    if (type === 'response_item') return this.responseItem(payload);
    if (type !== 'event_msg') return [];
    switch (payload.type) {
      case 'task_started':
        this.atTaskStart = true;
        this.openCalls.clear();
        if (payload.turn_attribution?.turn_trigger !== 'goal') return [];
        return [{ type: 'prompt', by: 'agent', about: { subagent: GOAL } }];
      case 'item_completed':
        return payload.item ? this.item(payload.item) : [];
      // Earlier versions write these two in place of items.
      case 'user_message':
        return this.prompt(payload.message ?? '');
      case 'agent_message':
        return this.text(payload.message ?? '', payload.phase);
      case 'token_count':
        return this.tokens(payload, Date.parse(timestamp) || undefined);
      case 'thread_goal_updated':
        return payload.goal ? [goalEvent(payload.goal.status)] : [];
      case 'thread_goal_cleared':
        return [goalEvent('cleared')];
      case 'turn_aborted':
        return [...this.lastWord.splice(0), { type: 'interrupt' }];
      case 'task_complete':
        return this.ending(payload);
      default:
        return [];
    }
  }

  private ending({ error }: Payload): Events {
    const lastWord = this.lastWord.splice(0);
    if (!error) return [...lastWord, { type: 'turn-end' }];
    const kind = JSON.stringify(error.codex_error_info) ?? '';
    const status = Number(kind.match(/"http_status_code":(\d+)/)?.[1]) || undefined;
    const refusal = refusalOf({ status, kind, words: error.message }, { resetsAt: this.resetsAt });
    const isCutOff = STOPPED_EARLY.test(error.message ?? '') || STOPPED_EARLY.test(kind);
    return isCutOff ? [{ type: 'cut-off', words: refusal.words ?? kind }, refusal] : [refusal];
  }

  private responseItem({ type = '', role, content, output, name, call_id }: Payload): Events {
    // A subagent is given its work in this way.
    if (type === 'agent_message' && this.atTaskStart) return this.openCalls.size === 0 ? [{ type: 'request' }] : [];
    if (type.endsWith('_call')) {
      [this.answer, this.lastWord] = [undefined, []];
      // The vendor runs some tools itself, and those have no id and no output.
      if (call_id) this.openCalls.set(call_id, name);
      return call_id ? [{ type: 'tool-call' }] : [{ type: 'tool-call' }, { type: 'request' }];
    }
    const asked: Events = this.openCalls.delete(call_id) && this.openCalls.size === 0 ? [{ type: 'request' }] : [];
    if (typeof output === 'string' && output.startsWith('{"goal":{"threadId"'))
      return [goalEvent(parseJson<Payload>(output)?.goal?.status ?? ''), ...asked];
    const id = role === 'user' && textOfParts(content).match(/^<subagent_notification>\s*\{"agent_\w+":"([^"]+)"/)?.[1];
    return id ? [{ type: 'subagent-ended', id }] : asked;
  }

  private subagentActivity({ id: call, kind, agent_thread_id: id = '' }: Item): Events {
    // A mere message starts no turn of the subagent's.
    const isGivenWork = kind === 'started' || (kind === 'interacted' && this.openCalls.get(call) !== 'send_message');
    return isGivenWork ? [{ type: 'subagent-started', id }] : [];
  }

  private item(item: Item): Events {
    const { type, content, text, phase, tool = '', status, receiver_thread_ids = [] } = item;
    if (type === 'SubAgentActivity') return this.subagentActivity(item);
    if (type === 'UserMessage') return this.prompt(textOfParts(content));
    if (type === 'AgentMessage') return this.text(textOfParts(content), phase);
    if (type === 'Plan') return [{ type: 'plan', text }];
    const starts = type === 'CollabAgentToolCall' && status === 'completed' && /^(spawn_agent|send_input)$/.test(tool);
    return starts ? receiver_thread_ids.map((id) => ({ type: 'subagent-started', id })) : [];
  }

  private prompt(text: string): Events {
    const joins = !this.atTaskStart;
    this.atTaskStart = false;
    this.answer = undefined;
    return [...this.lastWord.splice(0), { type: 'prompt', by: 'user', text, joins }];
  }

  private text(text: string, phase: string | undefined): Happening[] {
    this.atTaskStart = false;
    this.lastWord = [];
    this.answer = phase === 'commentary' ? undefined : text;
    return [{ type: 'text', text, final: false }];
  }

  /** Written after each whole response, and again with the same totals when only the limits have changed. */
  private tokens({ info, rate_limits }: Payload, at: number | undefined): Happening[] {
    const spent = [rate_limits?.primary, rate_limits?.secondary].filter((window) => (window?.used_percent ?? 0) >= 100);
    this.resetsAt = 1000 * Math.max(0, ...spent.map((window) => window?.resets_at ?? 0)) || undefined;
    if (!info || info.total_token_usage.total_tokens === this.totalTokens) return [];
    this.totalTokens = info.total_token_usage.total_tokens;
    const { input_tokens: input, output_tokens: output } = info.last_token_usage;
    if (this.answer !== undefined) this.lastWord = [{ type: 'text', text: this.answer, final: true, at }];
    this.answer = undefined;
    return [{ type: 'usage', input, output }];
  }
}

export function newParser(): LineParser<Line> {
  const parser = new Parser();
  return (line) => parser.parse(line);
}
