import type { ReactElement } from 'react';
import type { OpenTask } from '../../../client/open-tasks.js';
import { canBeAccepted, explanationOf, headlineOf } from '../../../client/runs.js';
import { LOCAL } from '../../../protocol/views.js';
import { edit, editorOf, SUBMIT_KEYS, type Viewport, withText } from '../kit/editor/state.js';
import { EditorView } from '../kit/editor/view.js';
import type { Screen } from '../kit/full-screen.js';
import { type Input, nameOf } from '../kit/keys.js';
import { type Notice, noticeLines, noticeOf } from '../kit/notice.js';
import { type Hint, hintLine, Page, textColumns } from '../kit/page.js';
import { Scroller } from '../kit/scroller.js';
import { type Line, span, spread, styled, truncate, wrap } from '../kit/styled.js';
import { sanitised, sanitisedLine } from '../kit/text.js';
import { Arming, KEYS_IGNORED } from './arming.js';
import { gapIn } from './layout.js';

export interface TaskHost {
  reply(text: string): Promise<void>;
  accept(): Promise<void>;
  drop(): Promise<void>;
  skip(): void;
  leave(): void;
  redraw(): void;
  /** Opens the text in the person's own editor. */
  editText(text: string): Promise<string>;
}

const QUESTIONS = {
  accept: 'Accept it as it is? It lands if its check passes.',
  drop: 'Drop it? What comes after it will not be done.',
};
const UNDER_WAY = { accept: 'Accepted. Its check is running…', drop: 'Dropping…' };
const AS_IN_A_PAGER: Record<string, string> = { Up: 'k', Down: 'j', ' ': 'PageDown' };

/** One task of a run that needs the person: why, its item, and the ways to answer. */
export class TaskScreen implements Screen {
  /** How many more there are. */
  waiting = 0;
  notice: Notice | undefined;
  private readonly arming: Arming;
  private readonly scroller = new Scroller();
  private readonly editorView = new EditorView();
  private mode: 'unseen' | 'choosing' | 'writing' | keyof typeof QUESTIONS = 'unseen';
  /** What is shown while the daemon has an answer. */
  private underWay: string | undefined;
  private reply = editorOf();
  private body = { columns: 0, lines: [] as Line[] };
  private viewport: Viewport = { columns: 80, rows: 1 };

  constructor(
    readonly task: OpenTask,
    private readonly host: TaskHost,
  ) {
    this.arming = new Arming(() => {
      if (this.notice === KEYS_IGNORED) this.notice = undefined;
      host.redraw();
    });
  }

  /** Whether closing the screen would lose typed text or an awaited outcome. */
  get isInUse(): boolean {
    return this.mode === 'writing' || this.underWay !== undefined;
  }

  view(size: Viewport): ReactElement {
    if (this.mode === 'unseen') {
      this.mode = 'choosing';
      // The pause counts from when the person can see it.
      setImmediate(() => this.arming.disarm());
    }
    const columns = textColumns(size);
    if (this.body.columns !== columns) this.body = { columns, lines: this.bodyLines(columns) };
    this.viewport = { columns, rows: Math.max(1, Math.floor(size.rows / 4)) };
    const header = [...this.heading(columns), ...gapIn(size)];
    const notice: Notice | undefined = this.underWay ? { text: this.underWay, tone: 'good' } : this.notice;
    const footer = [...this.prompt(size), ...(notice ? noticeLines(notice, size) : gapIn(size))];
    const rows = size.rows - header.length - footer.length - 1;
    const { body, scroll } = this.scroller.draw(this.body.lines, rows);
    const hints = hintLine(this.hints(scroll.total > rows), columns);
    footer.push(this.arming.armed ? hints : styled(hints, 'muted'));
    return <Page {...{ size, header, body, footer, scroll }} />;
  }

  async handle(inputs: Input[]): Promise<void> {
    for (const input of inputs) {
      const { mode } = this;
      const key = nameOf(input);
      this.notice = undefined;
      if (mode === 'choosing' || this.underWay) this.choose(key);
      else if (mode === 'accept' || mode === 'drop') this.confirm(mode, key);
      else if (mode === 'writing')
        await this.write(input).catch((error) => {
          this.notice = noticeOf(error);
        });
    }
  }

  private heading(columns: number): Line[] {
    const { key, run } = this.task;
    const title = [
      span(sanitisedLine(key), 'bold', 'accent'),
      span(` ${sanitisedLine(headlineOf(this.task, run))}`, 'bold'),
    ];
    const place = `Run ${run.name} in ${run.node === LOCAL ? '' : `${run.node}:`}${run.workspace}`;
    const more = this.waiting > 0 ? [span(`${this.waiting} more waiting`, 'warning')] : [];
    return [truncate(title, columns), spread([span(sanitisedLine(place), 'muted')], more, columns)];
  }

  /** Shown as it is, not as Markdown, since it may quote code. */
  private bodyLines(columns: number): Line[] {
    const rows = (text: string) => wrap([span(sanitised(text))], columns);
    const explanation = explanationOf(this.task).flatMap((text) => [...rows(text), []]);
    return [...explanation, [span('The task', 'muted', 'bold')], ...rows(this.task.text)];
  }

  private prompt(size: Viewport): Line[] {
    const { mode, viewport } = this;
    if (mode === 'accept' || mode === 'drop') return noticeLines({ text: QUESTIONS[mode], tone: 'warning' }, size);
    if (mode !== 'writing') return [];
    const { lines } = this.editorView.draw(this.reply, viewport, 'Its agent goes on from its work, with your reply.');
    const padded = Array.from({ length: viewport.rows }, (_, row) => lines[row] ?? []);
    return [[span('─'.repeat(viewport.columns), 'muted')], ...padded];
  }

  private hints(scrolls: boolean): Hint[] {
    const { mode } = this;
    const when = (applies: boolean, ...hints: Hint[]) => (applies ? hints : []);
    const scroll = when(scrolls, ['pgup/pgdn', 'scroll']);
    if (this.underWay) return [['s', 'next, while this goes on'], ['esc', 'leave'], ...scroll];
    if (mode === 'writing')
      return [['ctrl+s', 'send'], ['esc', 'back'], ...scroll, ['enter', 'new line'], ['ctrl+g', '$EDITOR']];
    if (mode === 'accept' || mode === 'drop')
      return [
        ['y', mode],
        ['esc', 'no'],
      ];
    const accept = when(canBeAccepted(this.task), ['a', 'accept']);
    return [['r', 'reply'], ...accept, ['x', 'drop'], ['s', 'skip'], ['esc', 'leave'], ...scroll];
  }

  private choose(key: string): void {
    if (['Escape', 'C-c'].includes(key)) this.host.leave();
    else if (this.scroller.handle(AS_IN_A_PAGER[key] ?? key)) return;
    else if (!this.arming.armed) this.ignore();
    else if (key === 'q') this.host.leave();
    else if (key === 's') this.host.skip();
    else if (this.underWay) this.ignore();
    else if (key === 'r') this.mode = 'writing';
    else if (key === 'x' || (key === 'a' && canBeAccepted(this.task))) {
      this.mode = key === 'x' ? 'drop' : 'accept';
      // The confirming `y` needs a pause too, or typing a word that starts with "ay" would accept.
      this.arming.disarm();
    } else this.ignore();
  }

  private confirm(action: keyof typeof QUESTIONS, key: string): void {
    const isTooSoon = key === 'y' && !this.arming.armed;
    if (!isTooSoon) this.mode = 'choosing';
    if (key === 'y' && !isTooSoon) this.send(UNDER_WAY[action], this.host[action]());
    else if (!['Escape', 'C-c', 'n'].includes(key)) this.ignore();
  }

  private async write(input: Input): Promise<void> {
    const key = nameOf(input);
    const { text } = this.reply;
    if (key === 'Escape' || key === 'C-c') this.mode = 'choosing';
    else if (key.startsWith('Page') && this.scroller.handle(key)) return;
    else if (key === 'C-g') this.reply = withText(this.reply, await this.host.editText(text));
    else if (!SUBMIT_KEYS.includes(key)) this.reply = edit(this.reply, input, this.viewport);
    else if (text.trim()) this.send('Sending…', this.host.reply(text));
    else this.notice = { text: 'Write a reply first, or go back with Esc.', tone: 'bad' };
  }

  /** A key that means nothing here shows that the person is typing somewhere else. */
  private ignore(): void {
    this.arming.disarm();
    this.notice = KEYS_IGNORED;
  }

  /** Does not wait for the answer, since a check may take many minutes. */
  private send(words: string, answer: Promise<void>): void {
    this.underWay = words;
    answer.catch((error) => {
      [this.notice, this.underWay] = [noticeOf(error), undefined];
      this.host.redraw();
    });
  }
}
