import { failureEvent, type Happening } from '../events.js';
import type { LineParser } from '../json-lines.js';

export interface Line {
  type: string;
  message: {
    role: string;
    content: string | { type: string; text?: string }[];
    stopReason?: string;
    errorMessage?: string;
    usage?: { input: number; output: number; cacheRead: number; cacheWrite: number };
  };
}

const textOf = ({ content }: Line['message']) =>
  typeof content === 'string'
    ? content
    : content.flatMap(({ type, text = '' }) => (type === 'text' ? text : [])).join('');

function answerEvents(message: Line['message']): Happening[] {
  const { stopReason, errorMessage = '', usage } = message;
  if (stopReason === 'aborted') return [{ type: 'interrupt' }];
  if (stopReason === 'error') return [{ type: 'trouble', cause: failureEvent(errorMessage) }];
  const used: Happening[] = usage
    ? [{ type: 'usage', input: usage.input + usage.cacheRead + usage.cacheWrite, output: usage.output }]
    : [];
  const final = stopReason !== 'toolUse';
  const text = textOf(message);
  const said: Happening[] = text || final ? [{ type: 'text', text, final }] : [];
  return [...used, ...said, { type: final ? 'turn-end' : 'tool-call' }];
}

/** A prompt that steers a turn is written where the model is given it, after a tool's result. */
export function newParser(): LineParser<Line> {
  let isAfterTool = false;
  return ({ type, message }) => {
    if (type === 'compaction') return [{ type: 'compaction' }];
    if (type !== 'message') return [];
    if (message.role === 'user') return [{ type: 'prompt', by: 'user', text: textOf(message), joins: isAfterTool }];
    if (message.role !== 'assistant') return [];
    isAfterTool = message.stopReason === 'toolUse';
    return answerEvents(message);
  };
}
