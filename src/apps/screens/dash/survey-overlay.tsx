import type { ReactElement } from 'react';
import type { SurveyView } from '../../../protocol/surveys.js';
import { editText } from '../kit/editor/external.js';
import type { Viewport } from '../kit/editor/state.js';
import type { Screen } from '../kit/full-screen.js';
import { type Input, nameOf } from '../kit/keys.js';
import { hintLine, Page, textColumns } from '../kit/page.js';
import { wrap } from '../kit/styled.js';
import { SurveyScreen } from '../survey/screen.js';
import { on } from './board.js';
import { text } from './layout.js';
import type { Session } from './session.js';

/** A survey, answered from the dashboard. One that is settled elsewhere waits for Esc, or its keys would act on tabs. */
export class SurveyOverlay implements Screen {
  private readonly screen: SurveyScreen;
  private replying = false;

  constructor(
    private readonly session: Session,
    survey: SurveyView,
    node: string,
    private readonly isOpen: () => boolean,
  ) {
    const { client, terminal } = session;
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
    if (this.replying || this.isOpen()) return this.screen.view(size);
    const columns = textColumns(size);
    const body = wrap(text('This survey was answered elsewhere, or withdrawn.', 'warning'), columns);
    const footer = [hintLine([['esc', 'back']], columns)];
    return <Page {...{ size, body, footer }} header={[]} scroll={{ start: 0, end: 0, total: 0 }} />;
  }

  async handle(inputs: Input[]): Promise<void> {
    if (this.isOpen()) await this.screen.handle(inputs);
    else if (inputs.some((input) => ['Escape', 'C-c'].includes(nameOf(input)))) this.session.back();
  }
}
