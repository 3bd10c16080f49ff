// The dashboard's part in runs: a line for each, and the way to the tasks that need the person.
import { basename } from 'node:path';
import { openTasks, openTasksOf } from '../../../client/open-tasks.js';
import { commandToRun, summaryOf, tasksIn } from '../../../client/runs.js';
import type { RunView } from '../../../protocol/runs.js';
import { LOCAL } from '../../../protocol/views.js';
import type { Screen } from '../kit/full-screen.js';
import { hanging, type Line, span, wrapWithin } from '../kit/styled.js';
import { TaskRound } from '../survey/task-round.js';
import type { Board } from './board.js';
import { interlude, openWhenLoaded } from './interlude.js';
import { text } from './layout.js';
import type { Session } from './session.js';

const MOST_RUNS = 4;
const MOST_PROBLEMS = 2;

const needsPerson = (run: RunView) => run.problems.length + tasksIn(run, 'needs-you').length > 0;
const urgencyOf = (run: RunView) => (needsPerson(run) ? 2 : run.state === 'working' ? 1 : 0);

/** A line for each run, those that need the person first, and then their problems. */
export function runLines(board: Board, columns: number): Line[] {
  const runs = board.runs().sort((a, b) => urgencyOf(b) - urgencyOf(a));
  const lines = runs.map((run) => {
    const hasNamesake = runs.some((other) => other !== run && other.name === run.name);
    const isDone = run.state === 'at-rest' && tasksIn(run, 'landed').length > 0;
    const next = openTasksOf(run).length > 0 ? 't answers' : isDone && (run.unmerged ? 'not merged' : 'merged');
    const asides = [hasNamesake && basename(run.workspace), next].filter(Boolean);
    return [
      ...(needsPerson(run) ? text(summaryOf(run), 'bold', 'warning') : text(summaryOf(run), 'bold')),
      ...asides.flatMap((aside) => text(` · ${aside}`, 'muted')),
    ];
  });
  const problems = runs.flatMap((run) =>
    run.problems.map((problem) => {
      const remedy = problem.remedy.replace('`cs run`', () => `\`${commandToRun(run)}\``);
      const rows = wrapWithin(text(`${run.name}: ${problem.text}`, 'warning'), columns - 2, 2);
      return hanging([...rows, ...wrapWithin(text(`→ ${remedy}`), columns - 2, 2)], [span('  ')]);
    }),
  );
  const rest = (count: number, what: string) =>
    count > 0 ? [text(`and ${count} more ${what}${count > 1 ? 's' : ''}, in \`cs report\``, 'muted')] : [];
  return [
    ...lines.slice(0, MOST_RUNS),
    ...rest(lines.length - MOST_RUNS, 'run'),
    ...problems.slice(0, MOST_PROBLEMS).flat(),
    ...rest(problems.length - MOST_PROBLEMS, 'problem'),
  ];
}

/** A run at rest has no tab to choose. One in the dashboard's own directory goes first. */
export function runToMerge(board: Board): RunView | undefined {
  const isHere = ({ node, workspace }: RunView) => node === LOCAL && `${process.cwd()}/`.startsWith(`${workspace}/`);
  const unmerged = board.runs().filter((run) => run.unmerged);
  return unmerged.find(isHere) ?? unmerged[0];
}

/** Shows each task that needs the person, until they leave. */
export async function showTasks(session: Session, board: Board): Promise<void> {
  const { client, terminal } = session;
  const none = interlude(session, 'No more tasks to answer.');
  const round = new TaskRound({
    client,
    terminal,
    list: () => openTasks(client, board.all ? undefined : LOCAL, board.all),
    changed: terminal.redraw,
    tell(outcome) {
      session.notice = outcome;
    },
    leave: session.back,
    pending: session.pending,
  });
  const screen: Screen = {
    view: (size) => (round.screen ?? none).view(size),
    handle: (inputs) => (round.screen ?? none).handle(inputs),
  };
  await openWhenLoaded(session, () => round.refresh().then(() => screen));
  await round.follow(() => session.overlay === screen);
}
