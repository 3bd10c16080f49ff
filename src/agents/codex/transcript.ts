import { parseJson } from '../../base/system/expected.js';
import { failureEvent, type Happening } from '../events.js';
import { type LineParser, type Parts, textOfParts } from '../json-lines.js';

interface Item {
  type: string;
  content: Parts;
  text: string;
  phase?: string;
  tool?: string;
  status?: string;
  receiver_thread_ids?: string[];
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
  payload: {
    type?: string;
    role?: string;
    content: Parts;
    output?: unknown;
    item?: Item;
    message?: string;
    phase?: string;
    error?: unknown;
    turn_attribution?: { turn_trigger?: string };
    goal?: { status: string };
    info?: { total_token_usage: Tokens; last_token_usage: Tokens };
    rate_limits?: { primary?: RateWindow; secondary?: RateWindow };
  };
}

type Payload = Line['payload'];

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
  private totalTokens: number | undefined;
  private resetsAt: number | undefined;

  parse({ type, payload }: Line): Happening[] {
    if (type === 'compacted') return [{ type: 'compaction' }];
    if (type === 'response_item') return this.responseItem(payload);
    if (type !== 'event_msg') return [];
    switch (payload.type) {
      case 'task_started':
        this.atTaskStart = true;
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
        return this.tokens(payload);
      case 'thread_goal_updated':
        return payload.goal ? [goalEvent(payload.goal.status)] : [];
      case 'thread_goal_cleared':
        return [goalEvent('cleared')];
      case 'turn_aborted':
        return [{ type: 'interrupt' }];
      case 'task_complete':
        if (!payload.error) return [{ type: 'turn-end' }];
        return [failureEvent(JSON.stringify(payload.error), { resetsAt: this.resetsAt })];
      default:
        return [];
    }
  }

  private responseItem({ type = '', role, content, output }: Payload): Happening[] {
    if (type.endsWith('_call')) {
      this.answer = undefined;
      return [{ type: 'tool-call' }];
    }
    if (typeof output === 'string' && output.startsWith('{"goal":{"threadId"'))
      return [goalEvent(parseJson<Payload>(output)?.goal?.status ?? '')];
    const id = role === 'user' && textOfParts(content).match(/^<subagent_notification>\s*\{"agent_\w+":"([^"]+)"/)?.[1];
    return id ? [{ type: 'subagent-ended', id }] : [];
  }

  private item({ type, content, text, phase, tool = '', status, receiver_thread_ids = [] }: Item): Happening[] {
    if (type === 'UserMessage') return this.prompt(textOfParts(content));
    if (type === 'AgentMessage') return this.text(textOfParts(content), phase);
    if (type === 'Plan') return [{ type: 'plan', text }];
    const starts = type === 'CollabAgentToolCall' && status === 'completed' && /^(spawn_agent|send_input)$/.test(tool);
    return starts ? receiver_thread_ids.map((id) => ({ type: 'subagent-started', id })) : [];
  }

  private prompt(text: string): Happening[] {
    const joins = !this.atTaskStart;
    this.atTaskStart = false;
    this.answer = undefined;
    return [{ type: 'prompt', by: 'user', text, joins }];
  }

  private text(text: string, phase: string | undefined): Happening[] {
    this.atTaskStart = false;
    this.answer = phase === 'commentary' ? undefined : text;
    return [{ type: 'text', text, final: false }];
  }

  /** Written after each whole response, and again with the same totals when only the limits have changed. */
  private tokens({ info, rate_limits }: Payload): Happening[] {
    const spent = [rate_limits?.primary, rate_limits?.secondary].filter((window) => (window?.used_percent ?? 0) >= 100);
    this.resetsAt = 1000 * Math.max(0, ...spent.map((window) => window?.resets_at ?? 0)) || undefined;
    if (!info || info.total_token_usage.total_tokens === this.totalTokens) return [];
    this.totalTokens = info.total_token_usage.total_tokens;
    const { input_tokens: input, output_tokens: output } = info.last_token_usage;
    const { answer } = this;
    this.answer = undefined;
    const usage = { type: 'usage', input, output } as const;
    return answer === undefined ? [usage] : [usage, { type: 'text', text: answer, final: true }];
  }
}

export function newParser(): LineParser<Line> {
  const parser = new Parser();
  return (line) => parser.parse(line);
}
