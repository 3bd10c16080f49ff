import type { ReactElement } from 'react';
import type { SurveyReply, SurveyView } from '../../../protocol/surveys.js';
import { type EditorState, edit, editorOf, SUBMIT_KEYS, type Viewport, withText } from '../kit/editor/state.js';
import { EditorView } from '../kit/editor/view.js';
import type { Screen } from '../kit/full-screen.js';
import { type Input, nameOf } from '../kit/keys.js';
import { renderMarkdown } from '../kit/markdown.js';
import { type Notice, noticeLines, noticeOf } from '../kit/notice.js';
import { type Hint, hintLine, Page, textColumns } from '../kit/page.js';
import { Scroller } from '../kit/scroller.js';
import { type Line, span } from '../kit/styled.js';
import { Arming, KEYS_IGNORED } from './arming.js';
import { choiceLines, gapIn, surveyHeader, surveyHints } from './layout.js';

export interface SurveyHost {
  reply(reply: SurveyReply): Promise<unknown>;
  redraw(): void;
  /** Opens the text in the person's own editor. */
  editText?(text: string): Promise<string>;
  /** Given where the person may go away and leave the survey open. */
  leave?(): void;
}

/** One survey: its question and options, or the editor for a free answer. */
export class SurveyScreen implements Screen {
  /** How many more there are. */
  waiting = 0;
  private readonly arming: Arming;
  private readonly editorView = new EditorView();
  private readonly scroller = new Scroller();
  private answer: EditorState = editorOf();
  private mode: 'unseen' | 'choosing' | 'writing' | 'answered' = 'unseen';
  private selected = 0;
  private notice: Notice | undefined;
  private body = { columns: 0, lines: [] as Line[] };
  private viewport: Viewport = { columns: 80, rows: 1 };

  constructor(
    readonly survey: SurveyView,
    private readonly host: SurveyHost,
  ) {
    this.arming = new Arming(() => {
      if (this.notice?.tone === 'warning') this.notice = undefined;
      host.redraw();
    });
  }

  view(size: Viewport): ReactElement {
    if (this.mode === 'unseen') {
      this.mode = this.survey.options.length > 0 ? 'choosing' : 'writing';
      // The pause counts from when the person can see it.
      setImmediate(() => this.arming.disarm());
    }
    const columns = textColumns(size);
    if (this.body.columns !== columns) this.body = { columns, lines: renderMarkdown(this.survey.body, columns) };
    const header = surveyHeader(this.survey, this.waiting, size);
    const notice = this.notice ? noticeLines(this.notice, size) : gapIn(size);
    return this.mode === 'writing' ? this.editorPage(size, header, notice) : this.questionPage(size, header, notice);
  }

  async handle(inputs: Input[]): Promise<void> {
    for (const input of inputs) {
      this.notice = undefined;
      try {
        if (this.mode === 'writing') await this.write(input);
        else if (this.mode === 'choosing') await this.choose(nameOf(input));
      } catch (error) {
        this.notice = noticeOf(error);
      }
    }
  }

  /** Escape dismisses the survey when there are no options to return to and no text to lose. */
  private get escapeDismisses(): boolean {
    return this.survey.options.length === 0 && !this.answer.text;
  }

  private questionPage(size: Viewport, header: Line[], notice: Line[]): ReactElement {
    const { columns, lines } = this.body;
    const choices = choiceLines(this.survey, this.arming.armed ? this.selected : undefined, size);
    const footer = [...gapIn(size), ...choices, ...notice];
    const rows = Math.max(1, size.rows - header.length - footer.length - 1);
    this.viewport = { columns, rows };
    footer.push(surveyHints(this.survey, lines.length > rows, this.host.leave !== undefined, size));
    return <Page {...{ size, header, footer }} {...this.scroller.draw(lines, rows)} />;
  }

  private editorPage(size: Viewport, heading: Line[], notice: Line[]): ReactElement {
    const { columns, lines } = this.body;
    const question = lines.slice(0, Math.floor((size.rows - heading.length - 3) / 3));
    const header = [...heading, ...question, [span('─'.repeat(columns), 'muted')]];
    const hints: Hint[] = [
      ['ctrl+s', 'send'],
      ['esc', this.escapeDismisses ? 'dismiss' : 'back'],
      ['enter', 'new line'],
    ];
    if (this.host.editText) hints.push(['ctrl+g', '$EDITOR']);
    const footer = [...notice, hintLine(hints, columns)];
    this.viewport = { columns, rows: Math.max(1, size.rows - header.length - footer.length) };
    const { lines: body, scroll } = this.editorView.draw(
      this.answer,
      this.viewport,
      this.arming.armed ? 'Your answer' : '',
    );
    return <Page {...{ size, header, body, scroll, footer }} />;
  }

  private async choose(key: string): Promise<void> {
    const { options, followup } = this.survey;
    if (key === 'C-c' && this.host.leave) return this.host.leave();
    if (!this.arming.armed) return this.ignore();
    if (this.scroller.handle(key)) return;
    const count = options.length + (followup ? 1 : 0);
    if (['Up', 'C-p', 'BTab'].includes(key)) this.selected = (this.selected + count - 1) % count;
    else if (['Down', 'C-n', 'Tab'].includes(key)) this.selected = (this.selected + 1) % count;
    else if (key === 'Enter') await this.pick(this.selected);
    else if (/^[1-9]$/.test(key) && Number(key) <= options.length) await this.pick(Number(key) - 1);
    else if (/^f$/i.test(key) && followup) await this.pick(options.length);
    else if (key === 'Escape' || key === 'C-c') await this.send({ dismiss: true });
    else if (key === 'q' && this.host.leave) this.host.leave();
    else this.ignore();
  }

  /** A key that means nothing here shows that the person is typing somewhere else. */
  private ignore(): void {
    this.arming.disarm();
    this.notice = KEYS_IGNORED;
  }

  private async pick(index: number): Promise<void> {
    this.selected = index;
    if (index < this.survey.options.length) await this.send({ index: index + 1 });
    else this.mode = 'writing';
  }

  private async write(input: Input): Promise<void> {
    const key = nameOf(input);
    const { text } = this.answer;
    if (!this.arming.armed) this.ignore();
    else if (key === 'Escape' && this.escapeDismisses) await this.send({ dismiss: true });
    else if (key === 'Escape' || key === 'C-c') this.mode = 'choosing';
    else if (key === 'C-g' && this.host.editText) this.answer = withText(this.answer, await this.host.editText(text));
    else if (!SUBMIT_KEYS.includes(key)) this.answer = edit(this.answer, input, this.viewport);
    else if (text.trim()) await this.send({ text });
    else this.notice = { text: 'Write an answer first, or go back with Esc.', tone: 'bad' };
  }

  private async send(reply: SurveyReply): Promise<void> {
    await this.host.reply(reply);
    this.mode = 'answered';
  }
}
