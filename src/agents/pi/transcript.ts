import type { Happening } from '../events.js';
import type { LineParser } from '../json-lines.js';
import { refusalOf, stoppedFor } from '../refusals.js';

export interface Line {
  type: string;
  message: {
    role: string;
    content: string | { type: string; text?: string }[];
    stopReason?: string;
    /** The vendor's, where the request itself did not fail. */
    rawStopReason?: string;
    errorMessage?: string;
    usage?: { input: number; output: number; cacheRead: number; cacheWrite: number };
  };
}

const textOf = ({ content }: Line['message']) =>
  typeof content === 'string'
    ? content
    : content.flatMap(({ type, text = '' }) => (type === 'text' ? text : [])).join('');

const callsIn = ({ content }: Line['message']) =>
  typeof content === 'string' ? 0 : content.filter(({ type }) => type === 'toolCall').length;

function answerEvents(message: Line['message']): Happening[] {
  const { stopReason = '', rawStopReason, errorMessage, usage } = message;
  if (stopReason === 'aborted') return [{ type: 'interrupt' }];
  if (stopReason === 'error' && !rawStopReason) return [{ type: 'trouble', cause: refusalOf({ words: errorMessage }) }];
  const used: Happening[] = usage
    ? [{ type: 'usage', input: usage.input + usage.cacheRead + usage.cacheWrite, output: usage.output }]
    : [];
  const said: Happening = { type: 'text', text: textOf(message), final: stopReason === 'stop' };
  if (stopReason === 'stop' || (stopReason === 'toolUse' && callsIn(message) > 0))
    return [...used, said, { type: stopReason === 'stop' ? 'turn-end' : 'tool-call' }];
  return [...used, said, stoppedFor(rawStopReason ?? stopReason)];
}

/** A prompt that steers a turn is written where the model is given it, after a tool's result. */
export function newParser(): LineParser<Line> {
  let isAfterTool = false;
  let openCalls = 0;
  return ({ type, message }) => {
    if (type === 'compaction') return [{ type: 'compaction' }];
    if (type !== 'message') return [];
    if (message.role === 'user') return [{ type: 'prompt', by: 'user', text: textOf(message), joins: isAfterTool }];
    if (message.role === 'toolResult') return --openCalls > 0 ? [] : [{ type: 'request' }];
    if (message.role !== 'assistant') return [];
    openCalls = callsIn(message);
    isAfterTool = openCalls > 0;
    return answerEvents(message);
  };
}
