// Reads the file of `--each`. It looks at nothing else.
import { createHash } from 'node:crypto';
import { describeProblem } from '../../../base/toml.js';
import { CsError, isCsError } from '../../../protocol/errors.js';
import { MAX_POOL_DEPTH } from '../../../protocol/limits.js';
import { taskLine } from '../../../protocol/methods/tasks.js';
import { checkSize } from '../body.js';

export interface Task {
  line: number;
  text: string;
  key: string;
  after: string[];
  check?: string;
  branch?: string;
}

/** Names the line in whatever `work` refuses. */
export function atLine<T>(source: string, line: number, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (!isCsError(error)) throw error;
    throw new CsError(error.kind, `${source}, line ${line}: ${error.message} (nothing was queued)`);
  }
}

function objectIn(line: string): Partial<Task> & Pick<Task, 'text'> {
  let parsed: ReturnType<typeof taskLine.safeParse>;
  try {
    parsed = taskLine.safeParse(JSON.parse(line));
  } catch (error) {
    throw new CsError('usage', `it is not JSON (${(error as Error).message}); write one object on each line`);
  }
  if (!parsed.success)
    throw new CsError(
      'usage',
      `${describeProblem(parsed.error)}; a line has text, and may have key, after, check and branch`,
    );
  const { text, key, after, check, branch } = parsed.data;
  return {
    text,
    key: key ?? undefined,
    after: [after ?? []].flat(),
    check: check ?? undefined,
    branch: branch ?? undefined,
  };
}

function fieldsOf(line: string, jsonl: boolean): Partial<Task> & Pick<Task, 'text'> {
  if (line.includes('\0')) throw new CsError('usage', 'it holds a NUL character; save the file as UTF-8 text');
  const fields = jsonl ? objectIn(line) : { text: line };
  if (!fields.text.trim()) throw new CsError('usage', 'the text is empty; say something');
  checkSize(Buffer.byteLength(fields.text));
  return fields;
}

/** The tasks that wait for each other, each coming after the next. */
function circleAmong(tasks: Task[]): Task[] | undefined {
  const byKey = new Map(tasks.map((task) => [task.key, task]));
  const cleared = new Set<Task>();
  for (const root of tasks) {
    // No recursion, as a chain may be 10,000 long.
    const path = [{ task: root, next: 0 }];
    const onPath = new Set([root]);
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const key = top.task.after[top.next++];
      const needed = key === undefined ? undefined : byKey.get(key);
      if (key === undefined) {
        cleared.add(top.task);
        onPath.delete(top.task);
        path.pop();
      } else if (needed && onPath.has(needed)) return [...onPath].slice([...onPath].indexOf(needed));
      else if (needed && !cleared.has(needed)) {
        path.push({ task: needed, next: 0 });
        onPath.add(needed);
      }
    }
  }
  return undefined;
}

const MOST_NAMED = 8;

/** A task with no key gets one from its text, so that a second run finds it wherever it has moved in the file. */
export function tasksIn(text: string, source: string, { jsonl = false, branch = '' } = {}): Task[] {
  const tasks: Task[] = [];
  const lineOfKey = new Map<string, number>();
  const times = new Map<string, number>();
  const keyFor = (words: string, on = branch) => {
    const hash = createHash('sha256').update(`${on}\0${words.normalize()}`).digest('hex').slice(0, 16);
    const count = (times.get(hash) ?? 0) + 1;
    times.set(hash, count);
    return count > 1 ? `${hash}-${count}` : hash;
  };
  for (const [index, written] of text.split(/\r\n?|\n/).entries()) {
    const line = index + 1;
    if (!written.trim()) continue;
    atLine(source, line, () => {
      if (tasks.length >= MAX_POOL_DEPTH)
        throw new CsError('queue-full', `a pool is full at ${MAX_POOL_DEPTH} messages; split the file`);
      const fields = fieldsOf(written.trim(), jsonl);
      const key = fields.key ?? keyFor(fields.text, fields.branch);
      if (lineOfKey.has(key))
        throw new CsError('usage', `line ${lineOfKey.get(key)} has the key "${key}" too; give each its own`);
      lineOfKey.set(key, line);
      tasks.push({ after: [], ...fields, line, key });
    });
  }
  if (tasks.length === 0) throw new CsError('usage', `${source} has no task; write one on each line`);

  const [first, ...others] = circleAmong(tasks) ?? [];
  if (!first) return tasks;
  const keys = [first, ...others.slice(0, MOST_NAMED)].map(({ key }) => `"${key}"`);
  const circle = [...keys, ...(others.length > MOST_NAMED ? ['...'] : []), `"${first.key}"`].join(' after ');
  return atLine(source, first.line, () => {
    throw new CsError('usage', `the tasks wait for each other in a circle (${circle}); take one out of "after"`);
  });
}
