import type { Client } from '../../../client/client.js';
import { CsError, errorCode, toWireError } from '../../../protocol/errors.js';
import type { MessageView } from '../../../protocol/views.js';
import { type EditorState, editorOf, insert, withText } from '../kit/editor/state.js';
import { DraftFile, MAX_DRAFT_LENGTH } from './draft-file.js';
import type { Image } from './images.js';

/** One tab's draft: the editor's state, kept in step with its file. */
export class Draft {
  editor: EditorState = editorOf();
  readonly file: DraftFile;
  /** The text that the file is known to hold; undefined until it has been read. */
  private stored: string | undefined;
  private recalled = { back: 0, text: '' };

  constructor(
    private readonly client: Client,
    readonly tabId: string,
    path: string,
    onTouched: () => void,
  ) {
    this.file = new DraftFile(path, onTouched);
  }

  /** Takes in a change from outside, as one step to undo. */
  reload(): void {
    const text = this.file.readIfChanged();
    if (text === undefined || text === this.stored) return;
    this.editor = this.stored === undefined ? editorOf(text) : withText(this.editor, text);
    this.stored = text;
  }

  change(editor: EditorState): void {
    if (editor.text.length > Math.max(MAX_DRAFT_LENGTH, this.editor.text.length))
      throw new CsError('usage', 'that is too much text for a draft; save it to a file and name the path');
    this.editor = editor;
  }

  async save(): Promise<void> {
    const { text } = this.editor;
    if (text === (this.stored ?? '')) return;
    try {
      await this.write(text);
    } catch (error) {
      throw new CsError('failed', `the draft is not saved: ${toWireError(error).message}`);
    }
    this.stored = text;
  }

  /** Leaves the text as it is if the message is refused. */
  async submit(): Promise<MessageView> {
    await this.save().catch(() => {});
    const message = await this.client.call('prompt.submit', { name: this.tabId, text: this.editor.text.trimEnd() });
    this.editor = withText(this.editor, '');
    return message;
  }

  async attach({ fileName, bytes }: Image): Promise<void> {
    const request = { selector: { name: this.tabId }, fileName, base64: bytes.toString('base64') };
    const { reference } = await this.client.call('drafts.attach', request);
    const { text, cursor } = this.editor;
    this.editor = insert(this.editor, `${/\S/.test(text[cursor - 1] ?? '') ? ' ' : ''}${reference} `);
  }

  /** Goes `step` prompts further back, and says whether it did. It never replaces something that the person wrote. */
  async recall(step: 1 | -1): Promise<boolean> {
    if (this.editor.text === '') this.recalled = { back: 0, text: '' };
    const back = this.recalled.back + step;
    if (this.editor.text !== this.recalled.text || back < 0) return false;
    const text = back === 0 ? '' : (await this.client.call('prompt.earlier', { name: this.tabId, back })).text;
    if (text === null) return false;
    this.recalled = { back, text };
    this.editor = { ...withText(this.editor, text), cursor: text.length };
    return true;
  }

  private async write(text: string): Promise<void> {
    try {
      this.file.save(text);
    } catch (error) {
      if (errorCode(error) !== 'ENOENT') throw error;
      // `git clean -x` takes the folder away.
      await this.client.call('drafts.open', { name: this.tabId });
      this.file.watch();
      this.file.save(text);
    }
  }
}
