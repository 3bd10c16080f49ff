import type { Happening } from '../events.js';
import { FinishedSubagents } from '../finished-subagents.js';
import type { LineParser } from '../json-lines.js';
import { refusalOf, stoppedFor } from '../refusals.js';

export interface Line {
  type: string;
  /** On the lines of a subagent, which share the file. */
  agentId?: string;
  data: {
    content: string;
    source?: string;
    delivery?: string;
    parentToolCallId?: string;
    toolRequests?: unknown[];
    usage?: { inputTokens: number; outputTokens: number; finishReason?: string; interactionType?: string };
    summary?: string;
    success?: boolean;
    executionMode?: string;
    cancelled?: boolean;
    kind?: { agentId?: string };
    errorType?: string;
    statusCode?: number;
    message?: string;
  };
}

const ENDS_WELL = /^(stop|end_turn|stop_sequence|completed|tool_calls|tool_use|function_call)$/;

interface Memory {
  finished: FinishedSubagents;
  /** Of the reply under way. Copilot has the model go on after `length`, and records only the last piece. */
  stoppedFor?: string;
}

/** Copilot's `turn_end` follows each request, so only an answer with no tool call says that the model has stopped. */
function parse({ type, agentId, data }: Line, memory: Memory): Happening[] {
  const { finished } = memory;
  if (agentId && type === 'subagent.started')
    return data.executionMode === 'background' ? [{ type: 'subagent-started', id: agentId }] : [];
  if (agentId && /^subagent\.(completed|failed)$/.test(type))
    return data.cancelled ? [{ type: 'subagent-ended', id: agentId }] : finished.add(agentId);
  if (agentId || data.parentToolCallId) return [];
  switch (type) {
    case 'user.message':
      memory.stoppedFor = undefined;
      if (data.source && data.source !== 'user') return [{ type: 'prompt', by: 'agent', about: 'last-turn' }];
      return [{ type: 'prompt', by: 'user', text: data.content, joins: data.delivery === 'steering' }];
    case 'assistant.message': {
      const final = !data.toolRequests?.length;
      const said: Happening = { type: 'text', text: data.content ?? '', final };
      const reason = memory.stoppedFor;
      memory.stoppedFor = undefined;
      return final ? [said, ...(reason ? [stoppedFor(reason)] : [])] : [said, { type: 'tool-call' }];
    }
    case 'session.task_complete':
      return data.success === false ? [] : [{ type: 'text', text: data.summary ?? '', final: true }];
    case 'session.usage_record': {
      if (!data.usage) return [];
      const {
        inputTokens: input,
        outputTokens: output,
        finishReason,
        interactionType = 'conversation-agent',
      } = data.usage;
      const stoppedEarly = finishReason && !ENDS_WELL.test(finishReason) && interactionType === 'conversation-agent';
      if (stoppedEarly) memory.stoppedFor = finishReason;
      return [{ type: 'usage', input, output }, ...(stoppedEarly ? [stoppedFor(finishReason)] : [])];
    }
    case 'assistant.turn_start':
      return [...finished.atRequest(), { type: 'request' }];
    case 'system.notification': {
      const id = data.kind?.agentId;
      if (!id) return [{ type: 'prompt', by: 'agent', about: 'other', joins: true }];
      return [
        { type: 'prompt', by: 'agent', about: { subagent: id }, joins: true },
        { type: 'subagent-ended', id },
      ];
    }
    case 'session.compaction_complete':
      return [{ type: 'compaction' }];
    case 'abort':
      return [{ type: 'interrupt' }];
    case 'session.error':
      return [refusalOf({ status: data.statusCode, kind: data.errorType, words: data.message })];
    default:
      return [];
  }
}

export function newParser(): LineParser<Line> {
  const memory = { finished: new FinishedSubagents() };
  return (line) => parse(line, memory);
}
