import { pause } from '../../../base/system/async.js';
import type { Client } from '../../../client/client.js';
import type { PlacedDialog } from '../../../client/dialogs.js';
import type { OpenTask } from '../../../client/open-tasks.js';
import type { SurveyView } from '../../../protocol/surveys.js';
import { editText } from '../kit/editor/external.js';
import { FullScreen } from '../kit/full-screen.js';
import { PendingChanges } from '../kit/pending-changes.js';
import { DialogScreen } from './dialog-screen.js';
import { SurveyScreen } from './screen.js';
import { stillUnderWay, TaskRound } from './task-round.js';
import type { TaskScreen } from './task-screen.js';

const DIALOG_POLL_MS = 500;

interface Sources {
  /** In this client's popup there are only its own surveys, and the person may not leave early. */
  tmuxClient?: string;
  listDialogs?(): Promise<PlacedDialog[]>;
  listTasks?(): Promise<OpenTask[]>;
}

/** Shows each open survey, dialog and task in turn on this terminal, until none is left. Returns what came of the tasks. */
export async function answerQuestions(
  client: Client,
  { tmuxClient, listDialogs, listTasks }: Sources,
): Promise<string[]> {
  const terminal = new FullScreen();
  const finished = new AbortController();
  const finish = () => finished.abort();
  const open: { surveys?: SurveyView[]; dialogs?: PlacedDialog[]; areTasksRead?: boolean } = {
    dialogs: listDialogs ? undefined : [],
    areTasksRead: !listTasks,
  };
  let current: { id: string; screen: SurveyScreen | DialogScreen | TaskScreen } | undefined;
  const outcomes: string[] = [];
  const pending = new PendingChanges();
  const round = new TaskRound({
    client,
    terminal,
    list: async () => listTasks?.() ?? [],
    changed: () => update({ areTasksRead: true }),
    tell: ({ text }) => outcomes.push(text),
    leave: finish,
  });

  const screenFor = (question: SurveyView | PlacedDialog) =>
    'body' in question
      ? new SurveyScreen(question, {
          reply: (reply) => client.call('surveys.answer', { id: question.id, ...reply }),
          redraw: terminal.redraw,
          editText: (text) => editText(terminal, text),
          leave: tmuxClient ? undefined : finish,
        })
      : new DialogScreen(question, {
          answer: (number) =>
            pending.add(client.call('dialogs.answer', { id: question.id, number }, { node: question.node })),
          redraw: terminal.redraw,
          leave: finish,
        });

  function update(news: typeof open) {
    const { surveys, dialogs, areTasksRead } = Object.assign(open, news);
    if (!surveys || !dialogs || !areTasksRead || finished.signal.aborted) return;
    const questions = [...surveys, ...dialogs];
    const [first] = questions;
    const isFirstSight = !current;
    // The one being read stays, even if an older one comes into view.
    if (!current || (current.screen !== round.screen && !questions.some(({ id }) => id === current?.id))) {
      if (first) current = { id: first.id, screen: screenFor(first) };
      else if (round.screen) current = { id: round.screen.task.id, screen: round.screen };
      else return finish();
    }
    current.screen.waiting = questions.length + round.count - 1;
    const shown = () => (current as NonNullable<typeof current>).screen;
    if (isFirstSight) terminal.show({ view: (size) => shown().view(size), handle: (inputs) => shown().handle(inputs) });
    terminal.redraw();
  }

  async function followDialogs() {
    for (; listDialogs && !finished.signal.aborted; await pause(DIALOG_POLL_MS, finished.signal))
      update({ dialogs: await listDialogs() });
  }

  try {
    const watching = client.call('surveys.watch', { client: tmuxClient }, { signal: finished.signal, onEvent: update });
    const followingTasks = listTasks && round.follow(() => !finished.signal.aborted, finished.signal);
    await Promise.all([watching, followDialogs(), followingTasks]);
  } catch (error) {
    if (!finished.signal.aborted) throw error;
  } finally {
    finish();
    await terminal.idle();
    terminal.close();
  }
  for (const { text } of await pending.finish()) outcomes.push(text);
  return [...outcomes, ...[...round.underWay.values()].map(stillUnderWay)];
}
