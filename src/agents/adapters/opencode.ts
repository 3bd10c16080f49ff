import { execa } from 'execa';
import * as z from 'zod';
import { outOfReach, unless } from '../../base/system/expected.js';
import { failureOf } from '../screen-outcome.js';
import { type Adapter, environmentOf } from './adapter.js';
import { followTurn, type Step } from './transcript.js';

const row = z.object({ session: z.string(), data: z.string(), text: z.string().nullable(), denied: z.number() });
type Row = z.infer<typeof row>;

interface Data {
  role: string;
  finish?: string;
  time: { completed?: number };
  error?: { name: string; data?: { message?: string; statusCode?: number } };
}

const messagesSince = (since: number) => `
  select session_id as session, data,
    (select group_concat(json_extract(data, '$.text'), '') from
      (select data from part where message_id = message.id and json_extract(data, '$.type') = 'text' order by id)) as text,
    exists (select 1 from part where message_id = message.id
      and json_extract(data, '$.state.error') like 'The user rejected permission%tool call.') as denied
  from message where time_created >= ${Math.floor(since)} order by time_created, id`;

function stepOf({ data, text, denied }: Row, previous: Step | undefined): Step {
  const { role, finish, time, error }: Data = JSON.parse(data);
  if (role === 'user') return { prompt: text ?? '', joins: previous && !('outcome' in previous) };
  if (denied) return { outcome: { failure: 'interrupted' } };
  if (error?.name === 'MessageAbortedError') return { outcome: { failure: 'interrupted' }, final: true };
  if (error)
    return { outcome: { failure: failureOf(`${error.data?.statusCode} ${error.data?.message}`) }, final: true };
  return time.completed && finish !== 'tool-calls'
    ? { outcome: { reply: text ?? '' }, final: true }
    : { working: true };
}

/** Its conversations are in SQLite, which Node 20 cannot read, so opencode itself is asked. A "transcript" is a session id. */
export const opencode: Adapter = {
  anonymous: true,
  costly: true,

  async findTurn(subject, query) {
    const options = {
      env: environmentOf(subject),
      cwd: subject.cwd,
      stdin: 'ignore',
      reject: false,
      timeout: 30_000,
    } as const;
    const [program = '', ...script] = subject.program;
    const { stdout } = await execa(
      program,
      [...script, 'db', messagesSince(query.since), '--format', 'json', '--pure'],
      options,
    );
    const messages = unless(outOfReach, () => row.array().parse(JSON.parse(stdout))) ?? [];
    for (const transcript of query.transcript ? [query.transcript] : new Set(messages.map(({ session }) => session))) {
      const steps: Step[] = [];
      for (const message of messages) if (message.session === transcript) steps.push(stepOf(message, steps.at(-1)));
      const turn = followTurn(steps, query.prompt);
      if (turn) return { transcript, ...turn };
    }
    return undefined;
  },
};
