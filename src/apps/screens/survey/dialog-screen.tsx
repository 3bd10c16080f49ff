import type { ReactElement } from 'react';
import type { PlacedDialog } from '../../../client/dialogs.js';
import { CUT_OFF, NO_OPTIONS } from '../../../protocol/dialogs.js';
import { LOCAL } from '../../../protocol/views.js';
import type { Viewport } from '../kit/editor/state.js';
import type { Screen } from '../kit/full-screen.js';
import { type Input, nameOf } from '../kit/keys.js';
import { type Notice, noticeLines, noticeOf } from '../kit/notice.js';
import { type Hint, hintLine, Page, textColumns } from '../kit/page.js';
import { Scroller } from '../kit/scroller.js';
import { type Line, span, spread, wrap } from '../kit/styled.js';
import { sanitised, sanitisedLine } from '../kit/text.js';
import { Arming, KEYS_IGNORED } from './arming.js';
import { choiceLines, gapIn } from './layout.js';

export interface DialogHost {
  /** `number` counts from 1. */
  answer(number: number): Promise<unknown>;
  redraw(): void;
  leave(): void;
}

/** An agent's dialog, answered from outside its tab. Its text is shown as it is, since it may be a command. */
export class DialogScreen implements Screen {
  /** How many more there are. */
  waiting = 0;
  private readonly arming: Arming;
  private readonly scroller = new Scroller();
  private mode: 'unseen' | 'choosing' | 'answering' = 'unseen';
  private selected = 0;
  private notice: Notice | undefined;

  constructor(
    readonly dialog: PlacedDialog,
    private readonly host: DialogHost,
  ) {
    this.arming = new Arming(() => {
      if (this.notice === KEYS_IGNORED) this.notice = undefined;
      host.redraw();
    });
  }

  get answering(): boolean {
    return this.mode === 'answering';
  }

  view(size: Viewport): ReactElement {
    if (this.mode === 'unseen') {
      this.mode = 'choosing';
      // The pause counts from when the person can see it.
      setImmediate(() => this.arming.disarm());
    }
    const { text, options, descriptions, cut_off } = this.dialog;
    const columns = textColumns(size);
    const labels = options.map((label, at) => [label, descriptions[at]].filter(Boolean).join(': '));
    const caveat = options.length === 0 ? NO_OPTIONS : cut_off && CUT_OFF;
    const header = [this.heading(columns), ...gapIn(size)];
    const footer = [
      ...(caveat ? noticeLines({ text: caveat, tone: 'warning' }, size) : gapIn(size)),
      ...choiceLines({ options: labels, followup: false }, this.arming.armed ? this.selected : undefined, size),
      ...(this.notice ? noticeLines(this.notice, size) : gapIn(size)),
    ];
    const rows = size.rows - header.length - footer.length - 1;
    const { body, scroll } = this.scroller.draw(wrap([span(sanitised(text))], columns), rows);
    footer.push(this.hints(scroll.total > rows, columns));
    return <Page {...{ size, header, body, footer, scroll }} />;
  }

  handle(inputs: Input[]): void {
    for (const key of inputs.map(nameOf)) {
      if (['Escape', 'q', 'C-c'].includes(key)) this.host.leave();
      else if (this.mode === 'choosing') this.choose(key);
    }
  }

  private heading(columns: number): Line {
    const { tab, node, workspace } = this.dialog;
    const name = sanitisedLine(node === LOCAL ? tab : `${node}:${tab}`);
    const asker = [span(name, 'bold', 'accent'), span(` asks in ${sanitisedLine(workspace)}`, 'muted')];
    return spread(asker, this.waiting > 0 ? [span(`${this.waiting} more waiting`, 'warning')] : [], columns);
  }

  private hints(scrolls: boolean, columns: number): Line {
    const { length } = this.dialog.options;
    const hints: (Hint | false)[] = [
      length > 0 && [`1-${Math.min(9, length)}`, 'answer'],
      ['esc', 'leave it open'],
      scrolls && ['pgup/pgdn', 'scroll'],
      length > 0 && ['↑↓ enter', 'choose'],
    ];
    return hintLine(
      hints.filter((hint) => hint !== false),
      columns,
    );
  }

  private choose(key: string): void {
    const { length } = this.dialog.options;
    this.notice = undefined;
    if (!this.arming.armed || length === 0) this.ignore();
    else if (['Up', 'C-p', 'BTab'].includes(key)) this.selected = (this.selected + length - 1) % length;
    else if (['Down', 'C-n', 'Tab'].includes(key)) this.selected = (this.selected + 1) % length;
    else if (key === 'Enter') this.pick(this.selected);
    else if (/^[1-9]$/.test(key) && Number(key) <= length) this.pick(Number(key) - 1);
    else if (!this.scroller.handle(key)) this.ignore();
  }

  /** A key that means nothing here shows that the person is typing somewhere else. */
  private ignore(): void {
    this.arming.disarm();
    this.notice = KEYS_IGNORED;
  }

  /** Does not await the answer, so that keys pressed meanwhile go to this screen and not the next. */
  private pick(index: number): void {
    [this.selected, this.mode] = [index, 'answering'];
    this.notice = { text: 'Answering…', tone: 'good' };
    this.host.answer(index + 1).catch((error) => {
      [this.notice, this.mode] = [noticeOf(error), 'choosing'];
      this.host.redraw();
    });
  }
}
