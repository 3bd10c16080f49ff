// Shows a run as it goes, on standard error: redrawn in place on a terminal, and otherwise a line for each change.
import { type Colour, painted } from '../../../client/colours.js';
import { headlineOf, summaryOf, tasksIn } from '../../../client/runs.js';
import type { RunTaskState, RunTaskView, RunView } from '../../../protocol/runs.js';
import { cut, flattened, padded } from '../report/cells.js';
import { hourAndMinute, lengthOf } from '../report/figures.js';
import { heading, limitRows, type Page, problemRows } from '../report/runs.js';
import { columnsOf, isTerminal, writeError } from '../support/output.js';

export interface Display {
  show(run: RunView): void;
  end(): void;
}

/** In the order in which they are shown. */
const LOOKS: Record<RunTaskState, [label: string, colour: Colour]> = {
  'needs-you': ['needs you', 'warning'],
  failed: ['failed', 'bad'],
  working: ['working', 'code'],
  waiting: ['waiting', 'muted'],
  landed: ['landed', 'good'],
  dropped: ['dropped', 'muted'],
};

function about(task: RunTaskView, run: RunView): string {
  const { state, question, agent, started_at } = task;
  const headline = headlineOf(task, run);
  if (state === 'working')
    return [agent, started_at && lengthOf(Date.now() - Date.parse(started_at)).replace(/\.\ds/, 's'), headline]
      .filter(Boolean)
      .join(', ');
  return headline === 'waits' ? '' : (question ?? headline);
}

function frameOf(run: RunView, page: Page, height: number): string[] {
  const tasks = Object.keys(LOOKS).flatMap((state) => tasksIn(run, state as RunTaskState));
  const above = [
    heading(cut(flattened(summaryOf(run)), page.width), page),
    ...problemRows(run, page),
    ...limitRows(run),
  ];
  const room = Math.max(1, height - above.length - 3);
  const shown = tasks.slice(0, tasks.length > room ? room - 1 : room);
  const keyWidth = Math.min(Math.floor(page.width * 0.4), Math.max(0, ...shown.map(({ key }) => columnsOf(key))));
  const rows = shown.map((task) => {
    const [label, colour] = LOOKS[task.state];
    const rest = `${padded(cut(flattened(task.key), keyWidth), keyWidth)}  ${flattened(about(task, run))}`;
    return `  ${page.coloured ? painted(label.padEnd(9), colour) : label.padEnd(9)}  ${cut(rest, page.width - 13).trimEnd()}`;
  });
  const hint = tasksIn(run, 'needs-you').length > 0 ? '`cs inbox` answers what needs you. ' : '';
  return [
    ...above,
    ...rows,
    ...(shown.length < tasks.length ? [`  and ${tasks.length - shown.length} more`] : []),
    `${hint}Ctrl-C leaves it running.`,
  ].slice(0, height - 1);
}

function onTerminal(): Display {
  let [latest, drawn]: [RunView | undefined, string[]] = [undefined, []];
  const erase = () => (drawn.length > 0 ? `\x1b[${drawn.length}A\r\x1b[J` : '');
  function draw(): void {
    const { columns, rows } = process.stderr;
    if (!latest) return;
    const frame = frameOf(latest, { width: (columns || 80) - 1, coloured: !process.env.NO_COLOR }, rows || 24);
    // Turns wrapping off, since a name may be wider than measured.
    if (frame.join() !== drawn.join()) writeError(`${erase()}\x1b[?7l${frame.join('\n')}\n\x1b[?7h`);
    drawn = frame;
  }
  const timer = setInterval(draw, 1000);
  return {
    show(run) {
      latest = run;
      draw();
    },
    end() {
      clearInterval(timer);
      writeError(erase());
    },
  };
}

function inLines(): Display {
  const told = new Map<string, string>();
  function tell(about: string, line: string): void {
    if (told.get(about) !== line) writeError(`${hourAndMinute(Date.now())} ${flattened(line)}\n`);
    told.set(about, line);
  }
  return {
    show(run) {
      for (const line of [...run.problems.map(({ text, remedy }) => `${text}; ${remedy}`), ...limitRows(run)])
        tell(line, line);
      for (const task of run.tasks) {
        const { key, state, agent, question, detail } = task;
        const more =
          state === 'working'
            ? `on ${agent}${detail ? ` - ${detail}` : ''}`
            : `- ${question ?? headlineOf(task, run).replace(/^failed: /, '')}`;
        if (state !== 'waiting' || told.has(key)) tell(key, `${key}: ${LOOKS[state][0]} ${more}`);
      }
    },
    end() {},
  };
}

export const openDisplay = (): Display => (isTerminal(2) && process.env.TERM !== 'dumb' ? onTerminal() : inLines());
