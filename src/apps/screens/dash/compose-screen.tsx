import type { ReactElement } from 'react';
import type { WatchedTab } from '../../../protocol/events.js';
import { editText } from '../kit/editor/external.js';
import { edit, editorOf, SUBMIT_KEYS, type Viewport, withText } from '../kit/editor/state.js';
import { EditorView } from '../kit/editor/view.js';
import type { Screen } from '../kit/full-screen.js';
import { type Input, nameOf } from '../kit/keys.js';
import { noticeLines } from '../kit/notice.js';
import { type Hint, hintLine, Page, textColumns } from '../kit/page.js';
import { receiptOf } from '../prompt/layout.js';
import { on } from './board.js';
import { rule, screenTail, text } from './layout.js';
import type { Session } from './session.js';

const HINTS: Hint[] = [
  ['ctrl+s', 'send'],
  ['esc', 'back'],
  ['enter', 'new line'],
  ['ctrl+g', '$EDITOR'],
];

/** A prompt for one tab, written under its live screen. Rich Prompt is a popup, and the dashboard may be one already. */
export class ComposeScreen implements Screen {
  private editor = editorOf();
  private readonly editorView = new EditorView();
  private viewport: Viewport = { columns: 80, rows: 1 };

  constructor(
    private readonly session: Session,
    private readonly tab: WatchedTab,
  ) {}

  view(size: Viewport): ReactElement {
    const { session, tab } = this;
    const columns = textColumns(size);
    const shown = screenTail(session.previewOf(tab)?.rows ?? [], Math.floor(size.rows / 2), columns);
    const header = [...shown, rule(text(`Prompt for ${tab.name}`, 'bold', 'accent'), columns)];
    const footer = [...(session.notice ? noticeLines(session.notice, size) : []), hintLine(HINTS, columns)];
    this.viewport = { columns, rows: Math.max(1, size.rows - header.length - footer.length) };
    const { lines, scroll } = this.editorView.draw(
      this.editor,
      this.viewport,
      'It waits in the queue until the tab is free.',
    );
    return <Page {...{ size, header, footer, scroll }} body={lines} />;
  }

  async handle(inputs: Input[]): Promise<void> {
    for (const input of inputs) {
      const key = nameOf(input);
      if (key === 'Escape' || key === 'C-c') this.session.back();
      else if (key === 'C-g')
        this.editor = withText(this.editor, await editText(this.session.terminal, this.editor.text));
      else if (!SUBMIT_KEYS.includes(key)) this.editor = edit(this.editor, input, this.viewport);
      else if (this.editor.text.trim()) await this.submit();
    }
  }

  /** The text stays until the daemon has stored it. */
  private async submit(): Promise<void> {
    const { session, tab } = this;
    const request = {
      selector: { name: tab.session_id },
      content: { as: 'whatever-runs', text: this.editor.text },
      byPerson: true,
    } as const;
    const [message] = (await session.client.call('queue.send', request, on(tab.node))).messages;
    this.editor = editorOf();
    session.notice = message && receiptOf(message);
    session.back();
  }
}
