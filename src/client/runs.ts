// How a run is described: by `cs run`, the report, the inbox and the dashboard.
import { basename, extname, relative } from 'node:path';
import { quote } from 'shlex';
import { HOLDS } from '../protocol/holds.js';
import { ACCEPTABLE_REASONS } from '../protocol/reasons.js';
import { NO_VERDICT, type RunTaskState, type RunTaskView, type RunView } from '../protocol/runs.js';
import { slugOf } from '../protocol/text.js';
import { LOCAL } from '../protocol/views.js';
import { causeOf } from './receipts.js';

const LAST_LINES = 6;
const NAMES_A_FAILURE = /^\W*(not ok|FAIL|\w*Error\b|error\b(?!: \|))|^\s*[✖✗×] /;

const STAGES: Record<string, string> = {
  prepare: 'setting up',
  work: 'working',
  'sign-off': 'waiting for its commands',
  commit: 'committing',
  inspect: 'committing',
  review: 'in review',
  land: 'checking',
};

const HEADLINES: Record<string, string> = {
  blocked: 'has a question',
  'bad-reply': 'did not say that it was done',
  'no-change': 'changed nothing',
  flagged: 'was flagged',
  review: 'was not approved',
  dialog: 'is waiting at a dialog',
  interrupted: 'was interrupted',
  check: 'failed its check',
  conflict: 'could not be merged',
  'time-limit': 'ran out of time',
};

export const tasksIn = ({ tasks }: RunView, ...states: RunTaskState[]): RunTaskView[] =>
  tasks.filter(({ state }) => states.includes(state));

/** A command that reaches the run's machine. `--` lets a name start with a dash. */
export function commandFor({ node, workspace }: RunView, command: string, name?: string, text = ''): string {
  const where = node === LOCAL ? '' : ` --node ${quote(node)} -C ${quote(workspace)}`;
  const named = name === undefined ? '' : `${name.startsWith('-') ? ' --' : ''} ${quote(name)}`;
  return `cs ${command}${where}${named}${text && ` ${text}`}`;
}

/** A node's runs are listed wherever the person stands, but each belongs to one checkout of this machine. */
function checkoutFlag({ node, sent_from }: RunView): string {
  const isElsewhere = node !== LOCAL && sent_from && relative(sent_from.checkout, '.').startsWith('..');
  return isElsewhere ? ` -C ${quote(sent_from.checkout)}` : '';
}

/** `cs branch VERB` of its branch on this machine. */
export const commandForBranch = (run: RunView, verb: string): string =>
  commandFor({ ...run, node: LOCAL }, `branch ${verb}${checkoutFlag(run)}`, run.name);

/** The command that joins or resumes it. */
export function commandToRun(run: RunView): string {
  const { name, node, workspace, sent_from } = run;
  const file = node === LOCAL ? run.file : (sent_from?.file ?? relative(workspace, run.file));
  const path = relative('.', file);
  const isDefaultName = name === slugOf(basename(file, extname(file))).toLowerCase();
  return [
    `cs run ${quote(path.startsWith('..') ? file : path.replace(/^-./, './$&'))}`,
    !isDefaultName && `--name ${quote(name)}`,
    node !== LOCAL && `--node ${quote(node)} --remote-dir ${quote(workspace)}${checkoutFlag(run)}`,
  ]
    .filter(Boolean)
    .join(' ');
}

/** The whole run in one line. */
export function summaryOf(run: RunView): string {
  const count = (state: RunTaskState) => tasksIn(run, state).length;
  const needs = count('needs-you');
  const counts = {
    [needs === 1 ? 'needs you' : 'need you']: needs,
    failed: count('failed'),
    working: count('working'),
    waiting: count('waiting'),
    dropped: count('dropped'),
  };
  const state = { working: '', 'at-rest': '', held: ' is held', stopped: ' is stopped' }[run.state];
  const parts = Object.entries(counts).flatMap(([label, some]) => (some > 0 ? `${some} ${label}` : []));
  const where = run.node === LOCAL ? '' : ` on ${run.node}`;
  return `Run ${run.name}${where}${state}: ${[...parts, `${count('landed')} landed`].join(', ')}`;
}

const lacksVerdict = ({ reason, detail }: RunTaskView) => reason === 'review' && !!detail?.includes(NO_VERDICT);

export const sizeOf = ({ added, removed }: RunTaskView): string => `+${added} -${removed}`;

/** What follows a task's key: "has a question", "is checking". */
export function headlineOf(task: RunTaskView, run: RunView): string {
  const { state, reason, stage, hold, after, commit, subject } = task;
  if (state === 'landed') return commit ? (subject ?? '') : 'needed no change';
  if (state === 'dropped') return reason === 'withdrawn' ? 'was ticked, or taken out of the file' : 'was dropped';
  if (state === 'working') {
    const isHeld = hold && hold !== 'busy' && hold !== 'starting';
    if (isHeld) return `held: ${(hold === 'faulty' && task.detail) || HOLDS[hold].cause}`;
    return stage === 'work' && task.detail ? `sent back: ${task.detail}` : (STAGES[stage ?? ''] ?? 'finishing');
  }
  if (lacksVerdict(task)) return 'could not be reviewed';
  if (state !== 'waiting')
    return HEADLINES[reason ?? ''] ?? `failed${reason && reason !== 'dialog' ? `: ${causeOf(reason)}` : ''}`;
  const unmet = after
    .map((key) => run.tasks.find((one) => one.key === key))
    .find((one) => one && one.state !== 'landed');
  if (unmet)
    return `waits for ${unmet.key}${unmet.state === 'dropped' ? ', which was dropped: drop this too, or take out its `after:`' : ''}`;
  return task.worktree ? 'is begun, and waits' : 'waits';
}

/** The end of a failed command's output. That is often only its totals, so the first lines that name a failure lead. */
export function excerptOfFailure(output: string, count = LAST_LINES): string {
  const lines = output.split('\n').filter((line) => line.trim());
  const named = [...new Set(lines.slice(0, -count).filter((line) => NAMES_A_FAILURE.test(line)))].slice(0, count / 2);
  return [...named, ...lines.slice(named.length - count)].join('\n');
}

/** All that a person needs to decide: the whole question, each flag, the review, or the end of the check's output. */
export function explanationOf({ reason, question, detail, output, flags, reviews, commit }: RunTaskView): string[] {
  return [
    question,
    reason !== 'flagged' && detail,
    reason === 'review' && detail?.includes('asks for changes') && reviews.at(-1),
    output && excerptOfFailure(output),
    ...flags.flatMap(({ kind, detail }) => (kind === 'outside' || kind === 'strays' ? [] : `${kind}: ${detail}`)),
    commit && 'Its earlier work has landed.',
  ].filter((part): part is string => !!part);
}

export const canBeAccepted = ({ reason }: RunTaskView): boolean => ACCEPTABLE_REASONS.includes(reason ?? '');

/** What to type, the likeliest first. */
export function answersTo(task: RunTaskView, run: RunView): string[] {
  const { handle, reason, id, state } = task;
  if (reason === 'dialog') return [commandFor(run, 'inbox')];
  const reply = commandFor(run, 'task reply', handle, reason === 'blocked' ? "'ANSWER'" : "'WHAT TO DO'");
  if (lacksVerdict(task)) return [commandToRun(run), commandFor(run, 'task accept', handle)];
  if (canBeAccepted(task)) return [reply, commandFor(run, 'task accept', handle)];
  return state === 'failed' ? [reply, commandFor(run, 'queue retry', id ?? '')] : [reply];
}
