import type { Happening } from '../events.js';
import { type LineParser, textOfParts } from '../json-lines.js';
import { refusalOf } from '../refusals.js';

interface Part {
  text?: string;
  thought?: boolean;
  functionCall?: unknown;
  functionResponse?: { response?: { output?: unknown } };
}

export interface Line {
  type: string;
  subtype?: string;
  provenance?: string;
  message: { parts: Part[] };
  usageMetadata?: { promptTokenCount?: number; candidatesTokenCount?: number };
  toolCallResult?: { status?: string };
  systemPayload?: { uiEvent?: Record<string, string | number | undefined> };
}

function promptEvents({ subtype, provenance, message }: Line): Happening[] {
  const text = textOfParts(message.parts);
  const joins = subtype === 'mid_turn_user_message';
  if (provenance === 'real_user' || (!provenance && (joins || !subtype)))
    return [{ type: 'prompt', by: 'user', text, joins }];
  const ids = [...text.matchAll(/<task-id>([^<]+)</g)].map(([, id = '']) => id);
  if (ids.length === 0) return [{ type: 'prompt', by: 'agent', about: 'other', joins: true }];
  return ids.flatMap((id): Happening[] => [
    { type: 'prompt', by: 'agent', about: { subagent: id }, joins: true },
    { type: 'subagent-ended', id },
  ]);
}

function answerEvents({ message: { parts }, usageMetadata: used }: Line): Happening[] {
  const text = textOfParts(parts);
  const calls = parts.some(({ functionCall }) => functionCall);
  const events: Happening[] = text ? [{ type: 'text', text, final: !calls }] : [];
  if (calls) events.push({ type: 'tool-call' });
  if (used) events.push({ type: 'usage', input: used.promptTokenCount ?? 0, output: used.candidatesTokenCount ?? 0 });
  return events;
}

function resultEvents({ toolCallResult, message }: Line): Happening[] {
  if (toolCallResult?.status === 'cancelled') return [{ type: 'interrupt' }];
  const output = `${message.parts[0]?.functionResponse?.response?.output}`;
  const id = output.match(/^Background agent launched.*\n(?:task_id|agentId): (\S+)/)?.[1];
  return id ? [{ type: 'subagent-started', id }] : [];
}

/** Qwen records no turn end, interrupt or stop reason. Its profile reads those from the screen. */
function parse(line: Line): Happening[] {
  const { type, subtype, systemPayload } = line;
  if (type === 'user') return promptEvents(line);
  if (type === 'assistant') return answerEvents(line);
  if (type === 'tool_result') return resultEvents(line);
  if (subtype === 'chat_compression') return [{ type: 'compaction' }];
  const { 'event.name': name, status_code, error_message, subagent_name } = systemPayload?.uiEvent ?? {};
  return name === 'qwen-code.api_error' && !subagent_name
    ? [{ type: 'trouble', cause: refusalOf({ status: Number(status_code) || undefined, words: `${error_message}` }) }]
    : [];
}

const IN_PIECES: Happening = { type: 'cut-off', words: 'the reply met the limit on output tokens, and came in pieces' };

export function newParser(): LineParser<Line> {
  let [hasReplied, openCalls] = [false, 0];
  return (line) => {
    const events = parse(line);
    if (line.type === 'system') return events;
    // Qwen may begin again or go on after a cut, and does not record which.
    const replies = events.some((event) => event.type === 'text' && event.final);
    if (replies && hasReplied) events.push(IN_PIECES);
    hasReplied = replies;
    if (line.type === 'assistant') openCalls = line.message.parts.filter(({ functionCall }) => functionCall).length;
    if (line.type === 'tool_result' && --openCalls <= 0) events.push({ type: 'request' });
    return events;
  };
}
