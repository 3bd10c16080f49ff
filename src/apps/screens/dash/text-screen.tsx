import type { ReactElement } from 'react';
import type { WatchedTab } from '../../../protocol/events.js';
import { editText } from '../kit/editor/external.js';
import { type EditorState, edit, editorOf, SUBMIT_KEYS, type Viewport, withText } from '../kit/editor/state.js';
import { EditorView } from '../kit/editor/view.js';
import type { Screen } from '../kit/full-screen.js';
import { type Input, nameOf } from '../kit/keys.js';
import { noticeLines } from '../kit/notice.js';
import { type Hint, hintLine, Page, textColumns } from '../kit/page.js';
import { rule, screenTail, text } from './layout.js';
import type { Session } from './session.js';

const HINTS: Hint[] = [
  ['esc', 'back'],
  ['enter', 'new line'],
  ['ctrl+g', '$EDITOR'],
];

export interface Writing {
  title: string;
  text?: string;
  /** Shown above it, in place of the tab's screen. */
  about?: string[];
  placeholder: string;
  /** What Ctrl+S does. */
  verb: string;
  submit(text: string): Promise<void>;
  leave(): void;
}

/** A text for one tab, written under its live screen. Rich Prompt is a popup, and the dashboard may be one already. */
export class TextScreen implements Screen {
  private editor: EditorState;
  private readonly editorView = new EditorView();
  private viewport: Viewport = { columns: 80, rows: 1 };

  constructor(
    private readonly session: Session,
    private readonly tab: WatchedTab | undefined,
    private readonly writing: Writing,
  ) {
    this.editor = editorOf(writing.text);
  }

  get text(): string {
    return this.editor.text;
  }

  view(size: Viewport): ReactElement {
    const { session, tab, writing } = this;
    const columns = textColumns(size);
    const shown = screenTail(
      writing.about ?? (tab && session.previewOf(tab)?.rows) ?? [],
      Math.floor(size.rows / 2),
      columns,
    );
    const header = [...shown, rule(text(writing.title, 'bold', 'accent'), columns)];
    const hints = hintLine([['ctrl+s', writing.verb], ...HINTS], columns);
    const footer = [...(session.notice ? noticeLines(session.notice, size) : []), hints];
    this.viewport = { columns, rows: Math.max(1, size.rows - header.length - footer.length) };
    const { lines, scroll } = this.editorView.draw(this.editor, this.viewport, writing.placeholder);
    return <Page {...{ size, header, footer, scroll }} body={lines} />;
  }

  async handle(inputs: Input[]): Promise<void> {
    for (const input of inputs) {
      const key = nameOf(input);
      if (key === 'Escape' || key === 'C-c') this.writing.leave();
      else if (key === 'C-g')
        this.editor = withText(this.editor, await editText(this.session.terminal, this.editor.text));
      else if (!SUBMIT_KEYS.includes(key)) this.editor = edit(this.editor, input, this.viewport);
      else if (this.editor.text.trim()) await this.submit();
    }
  }

  /** The text stays until the daemon has stored it. */
  private async submit(): Promise<void> {
    await this.writing.submit(this.editor.text);
    this.editor = editorOf();
    this.writing.leave();
  }
}
