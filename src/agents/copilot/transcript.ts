import { failureEvent, type Happening } from '../events.js';
import { FinishedSubagents } from '../finished-subagents.js';
import type { LineParser } from '../json-lines.js';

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
    usage?: { inputTokens: number; outputTokens: number };
    executionMode?: string;
    cancelled?: boolean;
    kind?: { agentId?: string };
    errorType?: string;
    statusCode?: number;
    message?: string;
  };
}

/** Its `turn_end` follows each request, so only an answer with no tool call says that the model has stopped. */
function parse({ type, agentId, data }: Line, finished: FinishedSubagents): Happening[] {
  if (agentId && type === 'subagent.started')
    return data.executionMode === 'background' ? [{ type: 'subagent-started', id: agentId }] : [];
  if (agentId && /^subagent\.(completed|failed)$/.test(type))
    return data.cancelled ? [{ type: 'subagent-ended', id: agentId }] : finished.add(agentId);
  if (agentId || data.parentToolCallId) return [];
  switch (type) {
    case 'user.message':
      if (data.source && data.source !== 'user') return [{ type: 'prompt', by: 'agent', about: 'last-turn' }];
      return [{ type: 'prompt', by: 'user', text: data.content, joins: data.delivery === 'steering' }];
    case 'assistant.message': {
      const final = !data.toolRequests?.length;
      const said: Happening[] = data.content ? [{ type: 'text', text: data.content, final }] : [];
      return final ? said : [...said, { type: 'tool-call' }];
    }
    case 'session.usage_record':
      return data.usage ? [{ type: 'usage', input: data.usage.inputTokens, output: data.usage.outputTokens }] : [];
    case 'assistant.turn_start':
      return finished.atRequest();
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
      return [failureEvent(`${data.statusCode} ${data.errorType} ${data.message}`)];
    default:
      return [];
  }
}

export function newParser(): LineParser<Line> {
  const finished = new FinishedSubagents();
  return (line) => parse(line, finished);
}
