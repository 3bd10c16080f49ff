import type { Client } from '../../../client/client.js';
import type { SurveyView } from '../../../protocol/surveys.js';
import { editText } from '../kit/editor/external.js';
import { FullScreen } from '../kit/full-screen.js';
import { SurveyScreen } from './screen.js';

/**
 * Shows each open survey in turn on this terminal, until none is left. In the popup of `tmuxClient`
 * they are that client's; anywhere else they are all there are, and the person may leave early.
 */
export async function answerSurveys(client: Client, tmuxClient?: string): Promise<void> {
  const terminal = new FullScreen();
  const finished = new AbortController();
  const finish = () => finished.abort();
  let current: SurveyScreen | undefined;

  const screenFor = (survey: SurveyView) =>
    new SurveyScreen(survey, {
      reply: (reply) => client.call('surveys.answer', { id: survey.id, ...reply }),
      redraw: terminal.redraw,
      editText: (text) => editText(terminal, text),
      leave: tmuxClient ? undefined : finish,
    });

  function onEvent({ surveys }: { surveys: SurveyView[] }) {
    const [first] = surveys;
    if (!first) return finish();
    const isFirstSight = !current;
    // The one being read stays, even if an older one comes into view.
    if (!current || !surveys.some(({ id }) => id === current?.survey.id)) current = screenFor(first);
    current.waiting = surveys.length - 1;
    const shown = () => current as SurveyScreen;
    if (isFirstSight) terminal.show({ view: (size) => shown().view(size), handle: (inputs) => shown().handle(inputs) });
    terminal.redraw();
  }

  try {
    await client.call('surveys.watch', { client: tmuxClient }, { signal: finished.signal, onEvent });
  } catch (error) {
    if (!finished.signal.aborted) throw error;
  } finally {
    await terminal.idle();
    terminal.close();
  }
}
