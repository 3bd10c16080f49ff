// Conversations as OpenCode 2 stores them: one row for each message, in the order that the model has them.
import { type ConversationEvent, type Happening, textAfter } from '../events.js';
import { refusalOf, stoppedFor } from '../refusals.js';
import { sqlText } from './transcript.js';

export interface Row {
  type: string;
  /** JSON, without the content. */
  data: string;
  /** JSON: of the content, only what matters. */
  parts: string;
}

interface Failure {
  type: string;
  message?: string;
  status?: number;
}

interface Part {
  type: string;
  text?: string;
  /** The session of a subagent that outlasts the call. */
  subagent?: string;
  /** Why a call was aborted. */
  failure?: string;
}

interface Message {
  type: string;
  time: { created: number; completed?: number };
  text?: string;
  metadata?: { source?: string; childID?: string };
  parts: Part[];
  finish?: string;
  rawFinish?: string;
  tokens?: { input: number; output: number; reasoning?: number; cache?: { read: number; write: number } };
  error?: Failure;
  retry?: { error: Failure };
  /** Of a compaction, and of the `idle` that ends a turn. */
  status?: string;
  outcome?: string;
}

export const messagesQuery = (session: string, since: number): string => `
  select type, json_remove(data, '$.content', '$.files', '$.summary', '$.output', '$.snapshot', '$.native') as data,
    (select json_group_array(json_object('type', json_extract(value, '$.type'),
        'text', case json_extract(value, '$.type') when 'text' then json_extract(value, '$.text') end,
        'failure', case json_extract(value, '$.state.error.type') when 'aborted' then json_extract(value, '$.state.error.message') end,
        'subagent', case when json_extract(value, '$.name') = 'subagent' and json_extract(value, '$.state.status') = 'completed'
          and json_extract(value, '$.state.metadata.status') = 'running' then json_extract(value, '$.state.metadata.sessionID') end))
      from json_each(session_message.data, '$.content')) as parts
  from session_message
  where session_id = ${sqlText(session)} and (time_created >= ${Math.floor(since)}
    or (type = 'assistant' and coalesce(json_extract(data, '$.time.completed'), 0) >= ${Math.floor(since)}))
  order by seq`;

const refusalFor = ({ type, message, status }: Failure) => refusalOf({ kind: type, words: message, status });
const textOf = ({ parts }: Message) => parts.map(({ text }) => text ?? '').join('');
const callsOf = ({ parts }: Message) => parts.filter(({ type }) => type === 'tool');
/** A tool call that was rejected ends the turn, and no `idle` follows it. */
const isDeclined = ({ error, parts }: Message) =>
  error?.type === 'aborted' && parts.some(({ failure }) => /declined/.test(failure ?? ''));

function syntheticEvents({ metadata: { source, childID: id } = {} }: Message, inTurn: boolean): Happening[] {
  if (source === 'subagent' && id)
    return [
      { type: 'prompt', by: 'agent', about: { subagent: id }, joins: true },
      { type: 'subagent-ended', id },
    ];
  // A note of its own between turns, such as of a moved directory, asks for no answer.
  return inTurn ? [{ type: 'request' }] : [];
}

function answerEvents(message: Message, pieces: string): Happening[] {
  const { finish = '', rawFinish, tokens, error, retry } = message;
  const [text, calls] = [textOf(message), callsOf(message)];
  const final = finish === 'stop' && calls.length === 0 && (!pieces || text.trim() !== '');
  const events: Happening[] = text.trim() || final ? [textAfter(pieces, text, final)] : [];
  for (const { subagent: id } of calls)
    events.push({ type: 'tool-call' }, ...(id ? [{ type: 'subagent-started' as const, id }] : []));
  const input = (tokens?.input ?? 0) + (tokens?.cache?.read ?? 0) + (tokens?.cache?.write ?? 0);
  if (tokens && input > 0) events.push({ type: 'usage', input, output: tokens.output + (tokens.reasoning ?? 0) });
  if (isDeclined(message)) return [...events, { type: 'interrupt' }];
  if (final || calls.length > 0 || error?.type === 'aborted') return events;
  if (finish === 'stop')
    return [...events, { type: 'cut-off', words: 'the reply broke off, and the model added nothing' }];
  if (rawFinish || !error) return [...events, stoppedFor(rawFinish ?? finish)];
  return retry ? [...events, { type: 'trouble', cause: refusalFor(retry.error) }] : events;
}

function underWayEvents(message: Message): Happening[] {
  if (callsOf(message).length > 0) return [{ type: 'tool-call' }];
  return [
    { type: 'request' },
    ...(message.retry ? [{ type: 'trouble' as const, cause: refusalFor(message.retry.error) }] : []),
  ];
}

function endOfTurn({ outcome = '', error }: Message): Happening {
  if (outcome === 'succeeded') return { type: 'turn-end' };
  return outcome === 'interrupted' ? { type: 'interrupt' } : refusalFor(error ?? { type: outcome });
}

export function eventsOf(rows: Row[]): ConversationEvent[] {
  const messages = rows.map(
    ({ type, data, parts }): Message => ({ ...JSON.parse(data), type, parts: JSON.parse(parts) }),
  );
  /** The start of a reply that was cut off, which the model is asked to continue. */
  let pieces = '';
  let inTurn = false;

  function happeningsOf(message: Message, isLast: boolean): Happening[] {
    const { type, text = '', time, status } = message;
    if (type === 'synthetic') return syntheticEvents(message, inTurn);
    if (type === 'compaction') return status === 'completed' ? [{ type: 'compaction' }] : [];
    if (type !== 'user' && type !== 'assistant' && type !== 'idle') return [];
    const [earlier, joins] = [pieces, inTurn];
    // An answer that was never completed, and is followed by a prompt, died with its process.
    inTurn = type === 'user' || (type === 'assistant' && (!!time.completed || isLast) && !isDeclined(message));
    pieces =
      type === 'assistant' && message.finish !== 'stop' && callsOf(message).length === 0
        ? textAfter(earlier, textOf(message), false).text
        : '';
    if (type === 'user') return [{ type: 'prompt', by: 'user', text, joins }];
    if (type === 'idle') return [endOfTurn(message)];
    return time.completed ? answerEvents(message, earlier) : underWayEvents(message);
  }

  return messages.flatMap((message) => {
    const at = message.time.completed ?? message.time.created;
    return happeningsOf(message, message === messages.at(-1)).map((happening) => ({ ...happening, at }));
  });
}
