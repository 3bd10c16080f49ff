import { pause } from '../../../base/system/async.js';
import type { Client } from '../../../client/client.js';
import type { PlacedDialog } from '../../../client/dialogs.js';
import type { SurveyView } from '../../../protocol/surveys.js';
import { editText } from '../kit/editor/external.js';
import { FullScreen } from '../kit/full-screen.js';
import { DialogScreen } from './dialog-screen.js';
import { SurveyScreen } from './screen.js';

const DIALOG_POLL_MS = 500;

interface Sources {
  /** In this client's popup there are only its own surveys, and the person may not leave early. */
  tmuxClient?: string;
  listDialogs?(): Promise<PlacedDialog[]>;
}

/** Shows each open survey, and then each dialog, in turn on this terminal, until none is left. */
export async function answerQuestions(client: Client, { tmuxClient, listDialogs }: Sources): Promise<void> {
  const terminal = new FullScreen();
  const finished = new AbortController();
  const finish = () => finished.abort();
  const open: { surveys?: SurveyView[]; dialogs?: PlacedDialog[] } = { dialogs: listDialogs ? undefined : [] };
  let current: { id: string; screen: SurveyScreen | DialogScreen } | undefined;

  const screenFor = (question: SurveyView | PlacedDialog) =>
    'body' in question
      ? new SurveyScreen(question, {
          reply: (reply) => client.call('surveys.answer', { id: question.id, ...reply }),
          redraw: terminal.redraw,
          editText: (text) => editText(terminal, text),
          leave: tmuxClient ? undefined : finish,
        })
      : new DialogScreen(question, {
          answer: (number) => client.call('dialogs.answer', { id: question.id, number }, { node: question.node }),
          redraw: terminal.redraw,
          leave: finish,
        });

  function update(news: typeof open) {
    const { surveys, dialogs } = Object.assign(open, news);
    if (!surveys || !dialogs || finished.signal.aborted) return;
    const questions = [...surveys, ...dialogs];
    const [first] = questions;
    if (!first) return finish();
    const isFirstSight = !current;
    // The one being read stays, even if an older one comes into view.
    if (!current || !questions.some(({ id }) => id === current?.id))
      current = { id: first.id, screen: screenFor(first) };
    current.screen.waiting = questions.length - 1;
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
    await Promise.all([watching, followDialogs()]);
  } catch (error) {
    if (!finished.signal.aborted) throw error;
  } finally {
    finish();
    await terminal.idle();
    terminal.close();
  }
}
