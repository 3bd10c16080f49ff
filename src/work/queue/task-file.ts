import { createHash } from 'node:crypto';
import { mapWithBreaks } from '../../base/system/async.js';
import { parseJson } from '../../base/system/expected.js';
import { describeProblem } from '../../base/toml.js';
import { checkSize } from '../../core/messages/body.js';
import { CsError, isCsError } from '../../protocol/errors.js';
import { MAX_POOL_DEPTH } from '../../protocol/limits.js';
import { taskLine } from '../../protocol/methods/tasks.js';
import { type Item, itemsIn } from './checklist.js';

export interface ListedTask {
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

function objectIn(line: string): Partial<ListedTask> & Pick<ListedTask, 'text'> {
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

export function fieldsOf(line: string, jsonl: boolean): Partial<ListedTask> & Pick<ListedTask, 'text'> {
  if (line.includes('\0')) throw new CsError('usage', 'it holds a NUL character; save the file as UTF-8 text');
  const fields = jsonl ? objectIn(line) : { text: line };
  if (!fields.text.trim()) throw new CsError('usage', 'the text is empty; say something');
  return fields;
}

type Waiting = Pick<ListedTask, 'line' | 'key' | 'after'>;

/** A dependency cycle, in which each task comes after the next, or undefined. */
function findCycle(tasks: Waiting[]): Waiting[] | undefined {
  const byKey = new Map(tasks.map((task) => [task.key, task]));
  const cleared = new Set<Waiting>();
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

const CHECKBOX = /^[ \t>\ufeff\u00a0]*([-*+]|\d+[.)])[ \t\u00a0]+\[[ \u00a0xX]\]/m;

/** Decides by the file's extension, or else by its contents, as for standard input. */
function formatOf(text: string, source: string, lines: string[]): 'lines' | 'jsonl' | 'markdown' {
  const filled = lines.filter((line) => line.trim());
  const isMarkdown = /\.(md|markdown|mdx)$/i.test(source);
  if (!isMarkdown && /^\s*\{\s*"/.test(text) && parseJson(filled[0] ?? '') !== undefined) return 'jsonl';
  if (/\.(json|ya?ml|toml)$/i.test(source) || (/^\s*[[{]/.test(text) && parseJson(text) !== undefined))
    throw new CsError(
      'usage',
      `${source} is one document, not a list of tasks; write a Markdown checklist, or one {"text": ...} on each line of a .jsonl file`,
    );
  if (/\.jsonl$/i.test(source)) return 'jsonl';
  return isMarkdown || CHECKBOX.test(text) ? 'markdown' : 'lines';
}

/** The file's items or lines. A line of JSONL is left for `fieldsOf`. */
export function entriesIn(text: string, source: string, jsonl: boolean) {
  const lines = text.split(/\r\n?|\n/);
  const format = jsonl ? 'jsonl' : formatOf(text.replace(/^\ufeff/, ''), source, lines);
  const entries: Item[] =
    format === 'markdown'
      ? itemsIn(text, source)
      : lines.flatMap((own, index) => (own.trim() ? { line: index + 1, own: own.trim() } : []));
  if (entries.length > 0) return { format, entries };
  if (format !== 'markdown') throw new CsError('usage', `${source} has no task; write one on each line`);
  const lack = CHECKBOX.test(text) ? 'no task, as its checkboxes are empty, or in code or comments' : 'no checkbox';
  throw new CsError(
    'usage',
    `${source} has ${lack}; write each task as "- [ ] TEXT", or use a .txt file of one task a line`,
  );
}

export function withContext(own: string, context: string | undefined): string {
  const text = context ? `${own}\n\n${context}` : own;
  checkSize(Buffer.byteLength(text));
  return text;
}

export function claimKey(lineOfKey: Map<string, number>, key: string, line: number): void {
  if (lineOfKey.has(key))
    throw new CsError('usage', `line ${lineOfKey.get(key)} has the key "${key}" too; give each its own`);
  lineOfKey.set(key, line);
}

export function refuseCircles(tasks: Waiting[], source: string): void {
  const [first, ...others] = findCycle(tasks) ?? [];
  if (!first) return;
  const keys = [first, ...others.slice(0, MOST_NAMED)].map(({ key }) => `"${key}"`);
  const circle = [...keys, ...(others.length > MOST_NAMED ? ['...'] : []), `"${first.key}"`].join(' after ');
  atLine(source, first.line, () => {
    throw new CsError('usage', `the tasks wait for each other in a circle (${circle}); take one out of "after"`);
  });
}

/** A task with no key gets one from its text, so that a second run finds it wherever it has moved in the file. */
export async function tasksIn(
  text: string,
  source: string,
  { jsonl = false, branch = '' } = {},
): Promise<ListedTask[]> {
  const tasks: ListedTask[] = [];
  const lineOfKey = new Map<string, number>();
  const times = new Map<string, number>();
  const keyFor = (words: string, on = branch) => {
    const hash = createHash('sha256').update(`${on}\0${words.normalize()}`).digest('hex').slice(0, 16);
    const count = (times.get(hash) ?? 0) + 1;
    times.set(hash, count);
    return count > 1 ? `${hash}-${count}` : hash;
  };
  const { format, entries } = entriesIn(text, source, jsonl);
  await mapWithBreaks(entries, ({ line, own, strictPart, context, ticked, section, opening, depth, ...given }) => {
    if (ticked) return;
    atLine(source, line, () => {
      if (tasks.length >= MAX_POOL_DEPTH)
        throw new CsError('queue-full', `a pool is full at ${MAX_POOL_DEPTH} messages; split the file`);
      const fields = { ...fieldsOf(own, format === 'jsonl'), ...given };
      const key = fields.key ?? keyFor(strictPart ?? fields.text, fields.branch);
      claimKey(lineOfKey, key, line);
      tasks.push({ after: [], ...fields, text: withContext(fields.text, context), line, key });
    });
  });
  if (tasks.length === 0) throw new CsError('usage', `${source} has no task; add an item that is not ticked`);
  refuseCircles(tasks, source);
  return tasks;
}
