import type { ReactElement } from 'react';
import type { Client } from '../../../client/client.js';
import type { PromptLaunch } from '../../../features/drafts/prompt-popups.js';
import type { PromptTarget } from '../../../protocol/methods/drafts.js';
import { editFile } from '../kit/editor/external.js';
import { Layout } from '../kit/editor/layout.js';
import { type EditorState, edit, SUBMIT_KEYS, type Viewport } from '../kit/editor/state.js';
import { EditorView } from '../kit/editor/view.js';
import type { FullScreen, Screen } from '../kit/full-screen.js';
import { type Input, nameOf } from '../kit/keys.js';
import { type Notice, noticeLines, noticeOf } from '../kit/notice.js';
import { Page, textColumns } from '../kit/page.js';
import { Draft } from './draft.js';
import { clipboardImage, droppedImages } from './images.js';
import { promptHeader, promptHints, receiptOf } from './layout.js';

const PLACEHOLDER = 'Write a prompt. Enter starts a new line; Alt+Enter or Ctrl+S sends.';
const [UP, DOWN] = [
  ['Up', 'C-p'],
  ['Down', 'C-n'],
];

/** Rich Prompt: the editor for one tab's draft at a time. */
export class PromptScreen implements Screen {
  private draft: Draft;
  private readonly editorView = new EditorView();
  private viewport: Viewport = { columns: 80, rows: 1 };
  private notice: Notice | undefined;
  /** The text that the person was last warned could not be saved. */
  private unsaved: string | undefined;
  /** Set for one key after tmux's prefix, which may be an editing key too, with the editor as it was before. */
  private prefixed: { key: string; editor: EditorState } | undefined;

  constructor(
    private readonly client: Client,
    private readonly terminal: FullScreen,
    private readonly launch: PromptLaunch,
    private target: PromptTarget,
    private readonly hide: () => void,
  ) {
    this.draft = this.draftOf(target);
    this.reload();
  }

  follow(target: PromptTarget): void {
    const drained = this.target.tab.queue_depth > 0 && target.tab.queue_depth === 0;
    // Clears the warning about a held message once the queue has drained.
    if (drained && this.notice?.tone === 'warning') this.notice = undefined;
    this.target = target;
    if (target.draft === this.draft.file.path) return;
    this.draft.file.close();
    this.draft = this.draftOf(target);
    this.notice = this.prefixed = undefined;
    this.reload();
  }

  view(size: Viewport): ReactElement {
    const header = promptHeader(this.target, size);
    const footer = [...(this.notice ? noticeLines(this.notice, size) : []), promptHints(size)];
    this.viewport = { columns: textColumns(size), rows: Math.max(1, size.rows - header.length - footer.length) };
    const { lines, scroll } = this.editorView.draw(this.draft.editor, this.viewport, PLACEHOLDER);
    return <Page {...{ size, header, footer, scroll }} body={lines} />;
  }

  /** The draft is saved before the next keys are looked at. */
  async handle(inputs: Input[]): Promise<void> {
    const { draft } = this;
    const showError = (error: unknown) => {
      this.notice = noticeOf(error);
    };
    this.notice = undefined;
    const readable = this.reload();
    for (const input of inputs) {
      const key = nameOf(input);
      if (this.hides(key)) return this.saveAndHide();
      if (key === 'C-g') await this.openEditor().catch(showError);
      else if (key === 'C-PageUp' || key === 'C-PageDown')
        await this.step(key === 'C-PageUp' ? -1 : 1).catch(showError);
      else if (readable) await this.compose(input, key).catch(showError);
    }
    await draft.save().catch(showError);
  }

  private draftOf({ tab, draft }: PromptTarget): Draft {
    return new Draft(this.client, tab.session_id, draft, () => this.terminal.betweenInputs(() => this.reload()));
  }

  private reload(): boolean {
    try {
      this.draft.reload();
      return true;
    } catch (error) {
      this.notice = noticeOf(error);
      return false;
    }
  }

  private hides(key: string): boolean {
    const { prefixed, launch, draft } = this;
    const isPrefix = launch.hideKeys.some(([first, second]) => first === key && second !== undefined);
    this.prefixed = isPrefix ? { key, editor: draft.editor } : undefined;
    if (prefixed && launch.hideKeys.some(([first, second]) => first === prefixed.key && second === key)) {
      draft.editor = prefixed.editor;
      return true;
    }
    return key === 'Escape' || key === 'C-c' || launch.hideKeys.some((keys) => keys.join(' ') === key);
  }

  private async saveAndHide(): Promise<void> {
    try {
      await this.draft.save();
    } catch (error) {
      const warnedOf = this.unsaved;
      this.unsaved = this.draft.editor.text;
      this.notice = { text: `Esc again loses the changes, as ${noticeOf(error).text}`, tone: 'bad' };
      if (warnedOf !== this.unsaved) return;
    }
    this.hide();
  }

  private async compose(input: Input, key: string): Promise<void> {
    const { draft } = this;
    const images = input.type === 'paste' ? droppedImages(input.text) : key === 'C-v' ? [await clipboardImage()] : [];
    for (const image of images) await draft.attach(image);
    if (images.length > 0) return;
    if (SUBMIT_KEYS.includes(key)) return this.submit();
    const step = this.historyStep(key);
    if (!step || !(await draft.recall(step))) draft.change(edit(draft.editor, input, this.viewport));
  }

  /** Up from the first row, or down from the last. */
  private historyStep(key: string): 1 | -1 | undefined {
    if (!UP.includes(key) && !DOWN.includes(key)) return undefined;
    const { text, cursor } = this.draft.editor;
    const { start, end } = new Layout(text, this.viewport.columns).rowAt(cursor);
    if (UP.includes(key)) return start === 0 ? 1 : undefined;
    return end === text.length ? -1 : undefined;
  }

  private async submit(): Promise<void> {
    // A prefix cannot be taken back once it has sent something.
    if (this.prefixed) this.notice = { text: 'That key is your tmux prefix; send with Alt+Enter.', tone: 'warning' };
    else if (!this.draft.editor.text.trim()) this.notice = { text: 'There is nothing to send.', tone: 'warning' };
    else this.notice = receiptOf(await this.draft.submit());
  }

  private async openEditor(): Promise<void> {
    await this.draft.save();
    this.notice = undefined;
    await editFile(this.terminal, this.draft.file.path, this.launch.editor);
    this.reload();
  }

  private async step(by: -1 | 1): Promise<void> {
    await this.draft.save();
    await this.client.call('prompt.step', { client: this.launch.client, name: this.draft.tabId, by });
  }
}
