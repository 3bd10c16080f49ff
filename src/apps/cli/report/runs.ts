// A run's part of the report, as text and as Markdown.
import { type Colour, painted } from '../../../client/colours.js';
import {
  answersTo,
  commandFor,
  commandForBranch,
  commandToRun,
  excerptOfFailure,
  explanationOf,
  headlineOf,
  sizeOf,
  summaryOf,
  tasksIn,
} from '../../../client/runs.js';
import type { RunTaskView, RunView } from '../../../protocol/runs.js';
import { columnsOf, harmless } from '../support/output.js';
import { cut, flattened, padded, wrapped } from './cells.js';
import { clockOf } from './figures.js';
import { fenced, literal } from './markdown.js';

export interface Page {
  width: number;
  coloured: boolean;
  /** The cap on each list that needs no action. */
  mostListed?: number;
}

const MOST_NAMED = 5;

const remedyOf = (remedy: string, run: RunView) => remedy.replace('`cs run`', () => `\`${commandToRun(run)}\``);

/** Leaves out the tasks that were merged before the run's branch was begun again. */
function newlyLanded(run: RunView): RunTaskView[] {
  const landed = tasksIn(run, 'landed');
  return run.head || landed.some(({ merged }) => !merged)
    ? landed.filter(({ merged, edited }) => !merged || edited)
    : landed;
}

/** What is worth knowing of work that has landed, each thing once. */
function remarksOn(run: RunView): { keys: string[]; text: string }[] {
  const keysByText = new Map<string, string[]>();
  for (const { key, flags, reviews, overruled, edited, worktree, detail } of newlyLanded(run)) {
    const texts = [
      edited && 'its item was edited after it landed, and that was not done; `cs task reply` asks for it',
      ...flags.map(({ kind, detail }) => `${kind}: ${detail}`),
      ...reviews.map((asked) => `its review asked for: ${asked}`),
      overruled.includes('review') && 'it was accepted without the approval of its review',
      worktree && `not all that it left is in its commit${detail ? `, as ${detail}` : ''}; see ${worktree}`,
    ];
    for (const text of new Set(texts)) if (text) keysByText.set(text, [...(keysByText.get(text) ?? []), key]);
  }
  return [...keysByText].map(([text, keys]) => ({ keys, text }));
}

export const heading = (text: string, { coloured }: Page, colour?: Colour): string =>
  !coloured ? text : colour ? painted(text, colour, true) : `\x1b[1m${text}\x1b[m`;

/** Another party's text keeps its lines, and no word of it is cut. */
function paragraph(text: string, indent: string, { width }: Page): string[] {
  const lines = text.split(/\r?\n/).map(flattened).filter(Boolean);
  return lines.flatMap((line) => wrapped(line, width - indent.length)).map((row) => indent + row);
}

/** Commands are never wrapped, so that they can be copied. */
const commands = (all: string[], indent: string, page: Page) =>
  all.map(
    (one, at) => `${indent}${at ? 'or' : ' →'} ${page.coloured ? painted(flattened(one), 'code') : flattened(one)}`,
  );

function entryOf(task: RunTaskView, run: RunView, page: Page): string[] {
  const [first = '', ...rest] = paragraph(`${task.key} ${headlineOf(task, run)}`, '  ', page);
  return [
    first.replace(task.key, (key) => heading(key, page)),
    ...rest,
    ...explanationOf(task).flatMap((text) => paragraph(text, '    ', page)),
    ...commands(answersTo(task, run), '   ', page),
  ];
}

export function problemRows(run: RunView, page: Page): string[] {
  return run.problems.flatMap(({ text, remedy, output }) => [
    ...paragraph(text, '  ', page),
    ...paragraph(excerptOfFailure(output ?? ''), '    ', page),
    ...wrapped(flattened(remedyOf(remedy, run)), page.width - 6).map((row, at) => `    ${at ? ' ' : '→'} ${row}`),
  ]);
}

export const limitRows = ({ limited }: RunView): string[] =>
  limited.map(
    ({ agent, resumes_at }) => `  ${flattened(agent)} is at a usage limit until ${clockOf(Date.parse(resumes_at))}`,
  );

const needsRows = (run: RunView, page: Page): string[] => [
  ...problemRows(run, page),
  ...tasksIn(run, 'needs-you').flatMap((task) => entryOf(task, run, page)),
];

function listOf(tasks: RunTaskView[], cells: (task: RunTaskView) => string, page: Page): string[] {
  const shown = tasks.slice(0, page.mostListed);
  const keyWidth = Math.min(page.width / 2, Math.max(0, ...shown.map(({ key }) => columnsOf(key))));
  const rows = shown.map((task) => cut(`  ${padded(flattened(task.key), keyWidth)}  ${cells(task)}`, page.width));
  return shown.length < tasks.length
    ? [...rows, `  and ${tasks.length - shown.length} more, which \`cs report\` lists`]
    : rows;
}

export function runRows(run: RunView, page: Page): string[] {
  const section = (title: string, rows: string[], colour?: Colour) =>
    rows.length > 0 ? ['', heading(title, page, colour), ...rows] : [];
  const [landed, left] = [newlyLanded(run), tasksIn(run, 'working', 'waiting')];
  const earlier = tasksIn(run, 'landed').length - landed.length;
  const headline = (task: RunTaskView) => flattened(headlineOf(task, run));
  const sizeWidth = Math.max(0, ...landed.map((task) => sizeOf(task).length));
  const remarks = remarksOn(run).flatMap(({ keys, text }) => {
    const whose = keys.length > MOST_NAMED ? `${keys[0]} and ${keys.length - 1} more` : keys.join(', ');
    return paragraph(`${whose}: ${text}`, '    ', page).map((row, at) => (at ? row : `  ! ${row.slice(4)}`));
  });
  const isOpen = tasksIn(run, 'needs-you', 'failed').length > 0;
  const fetches = run.node === 'local' || run.fetched ? [] : [commandToRun(run)];
  const steps = [...fetches, ...['diff', 'merge'].map((verb) => commandForBranch(run, verb))];
  return [
    ...wrapped(flattened(summaryOf(run)), page.width).map((row) => heading(row, page)),
    ...section('NEEDS YOU', needsRows(run, page), 'warning'),
    ...section(
      'FAILED',
      tasksIn(run, 'failed').flatMap((task) => entryOf(task, run, page)),
      'bad',
    ),
    ...(isOpen ? ['', `  \`${flattened(commandFor(run, 'task drop'))} KEY\` gives a task up.`] : []),
    ...section('LEFT', [
      ...listOf(left, headline, page),
      ...limitRows(run),
      ...(run.state === 'stopped' ? commands([commandToRun(run)], ' ', page) : []),
    ]),
    ...section(
      `LANDED${run.unmerged ? ` on ${flattened(run.branch)}` : landed.some(({ commit }) => commit) ? ', AND MERGED' : ''}`,
      [
        ...listOf(landed, (task) => `${sizeOf(task).padEnd(sizeWidth)}  ${headline(task)}`, page),
        ...(earlier > 0 ? [`  ${earlier} that ${earlier === 1 ? 'was' : 'were'} merged before`] : []),
        ...remarks,
        ...(run.unmerged ? steps.flatMap((step) => commands([step], ' ', page)) : []),
      ],
      'good',
    ),
    ...section('DROPPED', listOf(tasksIn(run, 'dropped'), headline, page)),
  ];
}

/** Names no path of this machine, as the text may become the body of a pull request. */
export function runMarkdown(run: RunView): string[] {
  const section = (title: string, rows: string[]) => (rows.length > 0 ? ['', `## ${title}`, '', ...rows] : []);
  const block = (text: string) => ['', fenced(harmless(text)).replace(/^/gm, '  '), ''];
  const item = (task: RunTaskView) => `- **${literal(task.key)}** ${literal(headlineOf(task, run))}`;
  const explained = (task: RunTaskView) => [item(task), ...explanationOf(task).flatMap(block)];
  const landed = newlyLanded(run).flatMap((task) => [
    `${item(task)} (${sizeOf(task)}${task.commit ? `, ${task.commit.slice(0, 7)}` : ''})`,
    ...(task.overruled.includes('review') ? ['  - It was accepted without the approval of its review.'] : []),
    ...(task.edited ? ['  - Its item was edited after it landed, and that was not done.'] : []),
    ...task.flags.flatMap(({ kind, detail }) =>
      kind === 'outside' || kind === 'strays' ? [] : `  - ${kind}: ${literal(detail)}`,
    ),
    ...task.reviews.flatMap((asked) => ['', '  Its review asked for:', ...block(asked)]),
  ]);
  const claim = run.all_checked
    ? 'Each commit passed this check:'
    : 'Not every commit is known to have passed this check:';
  const checked = run.check ? [claim, '', fenced(harmless(run.check))] : ['No check was run.'];
  return [
    `# ${literal(summaryOf(run))}`,
    ...section('Needs you', [
      ...run.problems.map(({ text }) => `- ${literal(text)}`),
      ...tasksIn(run, 'needs-you').flatMap(explained),
    ]),
    ...section('Failed', tasksIn(run, 'failed').flatMap(explained)),
    ...section('Left', tasksIn(run, 'working', 'waiting').map(item)),
    ...section('Landed', landed.length > 0 ? [...landed, '', ...checked] : []),
    ...section('Dropped', tasksIn(run, 'dropped').map(item)),
  ];
}
