import type { ReactElement } from 'react';
import type { SurveyView } from '../../../protocol/surveys.js';
import { editText } from '../kit/editor/external.js';
import type { Viewport } from '../kit/editor/state.js';
import type { Screen } from '../kit/full-screen.js';
import type { Input } from '../kit/keys.js';
import { SurveyScreen } from '../survey/screen.js';
import { on } from './board.js';
import { interlude } from './interlude.js';
import type { Session } from './session.js';

/** A survey, answered from the dashboard. */
export class SurveyOverlay implements Screen {
  private readonly screen: SurveyScreen;
  private readonly gone: Screen;
  private replying = false;

  constructor(
    session: Session,
    survey: SurveyView,
    node: string,
    private readonly isOpen: () => boolean,
  ) {
    const { client, terminal } = session;
    this.gone = interlude(session, 'This survey was answered elsewhere, or withdrawn.');
    this.screen = new SurveyScreen(survey, {
      reply: async (reply) => {
        this.replying = true;
        await client.call('surveys.answer', { id: survey.id, ...reply }, on(node)).finally(() => {
          this.replying = false;
        });
        session.back();
      },
      redraw: terminal.redraw,
      editText: (answer) => editText(terminal, answer),
      leave: session.back,
    });
  }

  view(size: Viewport): ReactElement {
    return (this.replying || this.isOpen() ? this.screen : this.gone).view(size);
  }

  async handle(inputs: Input[]): Promise<void> {
    await (this.isOpen() ? this.screen : this.gone).handle(inputs);
  }
}
