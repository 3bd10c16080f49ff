// Conversations as opencode 1 and kilo store them.
import { type ConversationEvent, type Happening, textAfter } from '../events.js';
import { refusalOf, stoppedFor } from '../refusals.js';

/** One message, with the parts of it that matter. Both are JSON. */
export interface Row {
  id: string;
  data: string;
  parts: string;
}

interface Part {
  type: string;
  text?: string;
  synthetic?: number;
  byProvider?: number;
  /** Of a tool call: the start of its output, or its error. */
  result?: string;
}

interface Message {
  id: string;
  role: string;
  /** The prompt that it answers. */
  parentID?: string;
  finish?: string;
  summary?: unknown;
  time: { created: number; completed?: number };
  tokens?: { input: number; output: number; reasoning?: number; cache?: { read: number; write: number } };
  error?: { name: string; data?: { message?: string; statusCode?: number } };
  parts: Part[];
}

export const sqlText = (text: string): string => `'${text.replaceAll("'", "''")}'`;

/** The prompts from `since` on, and the answers that had not ended by then. */
export const messagesQuery = (session: string, since: number): string => `
  select id, json_remove(data, '$.summary.diffs') as data,
    (select json_group_array(json_object('type', type, 'synthetic', json_extract(data, '$.synthetic'),
        'byProvider', json_extract(data, '$.metadata.providerExecuted'),
        'text', case type when 'text' then json_extract(data, '$.text') end,
        'result', substr(coalesce(json_extract(data, '$.state.error'), json_extract(data, '$.state.output')), 1, 200)))
      from (select data, json_extract(data, '$.type') as type from part where message_id = message.id order by id)) as parts
  from message
  where session_id = ${sqlText(session)} and (time_created >= ${Math.floor(since)} or (json_extract(data, '$.role') = 'assistant'
    and coalesce(json_extract(data, '$.time.completed'), ${Math.floor(since)}) >= ${Math.floor(since)}))
  order by time_created, id`;

const textOf = (parts: Part[]) => parts.map(({ text }) => text ?? '').join('');
const taskIn = (text = '') => text.match(/^<task id="([^"]+)" state="(\w+)"/)?.slice(1) ?? [];

function promptEvents({ parts }: Message, joins: boolean): Happening[] {
  if (parts.some(({ type }) => type === 'compaction')) return [];
  const text = textOf(parts.filter(({ synthetic }) => !synthetic));
  if (text) return [{ type: 'prompt', by: 'user', text, joins }];
  const [id] = taskIn(textOf(parts));
  if (id) {
    return [
      { type: 'prompt', by: 'agent', about: { subagent: id }, joins },
      { type: 'subagent-ended', id },
    ];
  }
  // Opencode asks itself to continue after a compaction. The only other such prompt is for a person's `!` command.
  return [{ type: 'prompt', by: 'agent', about: /^The following tool/.test(textOf(parts)) ? 'other' : 'last-turn' }];
}

const brokeOff = ({ finish, parts }: Message) => finish === 'unknown' && !parts.some(isOwnTool);

const isOwnTool = ({ type, byProvider }: Part) => type === 'tool' && !byProvider;

const KINDS: Record<string, string> = { ProviderAuthError: 'authentication' };
const STOPPED_EARLY = ['ContentFilterError', 'MessageOutputLengthError'];

function endingOf({ error, parts, finish, time }: Message): Happening[] {
  const denied = parts.some(({ result }) =>
    /^The user (rejected permission.*tool call\.$|dismissed)/.test(result ?? ''),
  );
  // An answer that was never completed, and is followed by another, died with its process.
  if (denied || !time.completed || error?.name === 'MessageAbortedError') return [{ type: 'interrupt' }];
  if (error) {
    const refusal = refusalOf({
      status: error.data?.statusCode,
      kind: KINDS[error.name],
      words: error.data?.message ?? error.name,
    });
    return STOPPED_EARLY.includes(error.name) ? [{ type: 'cut-off', words: refusal.words ?? '' }, refusal] : [refusal];
  }
  // Some providers say `stop` after a tool call, and opencode goes on all the same.
  const turnContinues = !finish || finish === 'tool-calls' || finish === 'unknown' || parts.some(isOwnTool);
  if (turnContinues) return [];
  return finish === 'stop' ? [{ type: 'turn-end' }] : [stoppedFor(finish), { type: 'turn-end' }];
}

/** `pieces` is what the model had said before a stream that broke off, after which it is asked to go on. */
function answerEvents(message: Message, pieces: string): Happening[] {
  const { parts, tokens, summary } = message;
  const ending = endingOf(message);
  if (summary === true) return message.error ? ending : [{ type: 'compaction' }];
  const text = textOf(parts);
  const events: Happening[] = text.trim() ? [textAfter(pieces, text, false)] : [];
  for (const { result } of parts.filter(({ type }) => type === 'tool')) {
    const [id = '', state] = taskIn(result ?? '');
    events.push({ type: 'tool-call' });
    if (state === 'running') events.push({ type: 'subagent-started', id });
  }
  const input = (tokens?.input ?? 0) + (tokens?.cache?.read ?? 0) + (tokens?.cache?.write ?? 0);
  if (tokens && input > 0) events.push({ type: 'usage', input, output: tokens.output + (tokens.reasoning ?? 0) });
  return [...events, ...(brokeOff(message) && ending.length === 0 ? [stoppedFor('unknown')] : ending)];
}

/**
 * A prompt is stored as soon as it is typed, even in mid-turn. It counts from where the model is given it: before the
 * first answer to it or to a later prompt, or at the end once no turn is running.
 */
export function eventsOf(rows: Row[]): ConversationEvent[] {
  const messages = rows.map(({ id, data, parts }): Message => ({ ...JSON.parse(data), id, parts: JSON.parse(parts) }));
  // A prompt's parts are stored a moment after it.
  const prompts = messages.filter(({ role, parts }) => role === 'user' && parts.length > 0);
  const answers = messages.filter(({ role }) => role === 'assistant');
  const events: ConversationEvent[] = [];
  let [running, pieces] = [false, ''];
  const give = (count: number) => {
    for (const prompt of prompts.splice(0, count)) {
      const happenings = promptEvents(prompt, running);
      events.push(...happenings.map((happening) => ({ ...happening, at: prompt.time.created })));
      running ||= happenings.length > 0;
      pieces = '';
    }
  };

  for (const answer of answers) {
    give(prompts.findIndex(({ id }) => id === answer.parentID) + 1);
    if (!answer.time.completed && answer === answers.at(-1))
      return [...events, { type: answer.parts.some(isOwnTool) ? 'tool-call' : 'request', at: answer.time.created }];
    const happenings = answerEvents(answer, pieces);
    pieces = brokeOff(answer) ? textAfter(pieces, textOf(answer.parts), false).text : '';
    events.push(...happenings.map((happening) => ({ ...happening, at: answer.time.completed ?? answer.time.created })));
    if (answer.summary !== true) running = endingOf(answer).length === 0;
  }
  if (!running) give(1);
  return events;
}
