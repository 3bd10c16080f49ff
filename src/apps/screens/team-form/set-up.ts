import { MAX_MEMBERS } from '../../../features/teams/limits.js';
import { CsError } from '../../../protocol/errors.js';
import { type EditorState, edit, editorOf, SUBMIT_KEYS } from '../kit/editor/state.js';
import { EditorView } from '../kit/editor/view.js';
import { type Input, nameOf } from '../kit/keys.js';
import type { Hint } from '../kit/page.js';
import { hanging, type Line, span, wrapWithin } from '../kit/styled.js';
import { sanitisedLine } from '../kit/text.js';
import { memberAnswers, newTeamOf, type TeamAnswers } from './answers.js';
import { type Field, fieldsOf, type TextField } from './fields.js';
import { type Content, marker } from './frame.js';
import type { FormPage, Step } from './page.js';

const LABEL_COLUMNS = 11;
const MOST_ROWS = 6;
const HINTS: Hint[] = [
  ['ctrl+s', 'start'],
  ['tab', 'next'],
  ['ctrl+n', 'add member'],
  ['ctrl+x', 'remove'],
  ['esc', 'back'],
];

/** The page on which a new team is filled in. */
export class SetUp implements FormPage {
  private at = 0;
  private editor: EditorState = editorOf();
  private editorView = new EditorView();
  private viewport = { columns: 40, rows: MOST_ROWS };

  constructor(
    private readonly answers: TeamAnswers,
    private readonly presets: string[],
  ) {
    this.focus(0);
  }

  content(width: number): Content {
    this.viewport = { columns: Math.max(4, width - LABEL_COLUMNS - 3), rows: MOST_ROWS };
    const lines: Line[] = [];
    let focus = { start: 0, end: 0 };
    for (const [index, field] of this.fields.entries()) {
      const start = lines.length;
      if (field.member && field.label === 'Handle')
        lines.push([], [span(`Member ${this.answers.members.indexOf(field.member) + 1}`, 'bold')]);
      const focused = index === this.at;
      const label = span(field.label.padEnd(LABEL_COLUMNS), focused ? 'accent' : 'muted');
      lines.push(...hanging(this.valueOf(field, focused), [marker(focused), label]));
      // With the rest of a member in view where there is room.
      if (focused) focus = { start, end: lines.length + 5 };
    }
    const switching: Hint[] = this.field && 'on' in this.field ? [['space', 'switch']] : [];
    return { title: [span('New team', 'bold')], lines, focus, hints: [...switching, ...HINTS] };
  }

  handle(input: Input): Step | undefined {
    const key = nameOf(input);
    const { field } = this;
    const multiline = field && 'text' in field && field.multiline;
    if (SUBMIT_KEYS.includes(key)) return { start: newTeamOf(this.answers) };
    if (key === 'Escape') return 'back';
    if (key === 'C-n') this.addMember();
    else if (key === 'C-x') this.removeMember();
    else if (key === 'Tab' || (key === 'Enter' && !multiline) || (key === 'Down' && !this.hasLineAfterCursor))
      this.focus(this.at + 1);
    else if (key === 'BTab' || (key === 'Up' && !this.hasLineBeforeCursor)) this.focus(this.at - 1);
    else if (field && 'text' in field) this.type(field, input);
    else if (key === ' ') field?.toggle();
    return undefined;
  }

  private get fields(): Field[] {
    return fieldsOf(this.answers, this.presets);
  }

  private get field(): Field | undefined {
    return this.fields[this.at];
  }

  private get hasLineAfterCursor(): boolean {
    return this.editor.text.includes('\n', this.editor.cursor);
  }

  private get hasLineBeforeCursor(): boolean {
    return this.editor.text.slice(0, this.editor.cursor).includes('\n');
  }

  private valueOf(field: Field, focused: boolean): Line[] {
    if ('on' in field) return [[span(field.on ? '[x] ' : '[ ] '), span(field.hint, 'muted')]];
    if (focused) return this.editorView.draw(this.editor, this.viewport, field.hint).lines;
    return field.text
      ? wrapWithin([span(field.text)], this.viewport.columns, 2)
      : [[span(field.hint, 'muted', 'italic')]];
  }

  private focus(index: number): void {
    this.at = (index + this.fields.length) % this.fields.length;
    const { field } = this;
    this.editor = editorOf(field && 'text' in field ? field.text : '');
    this.editorView = new EditorView();
  }

  private type(field: TextField, input: Input): void {
    const fitting = input.type === 'paste' && !field.multiline ? { ...input, text: sanitisedLine(input.text) } : input;
    const edited = edit(this.editor, fitting, this.viewport);
    if (field.multiline || !edited.text.includes('\n')) this.editor = edited;
    field.set(this.editor.text);
  }

  private addMember(): void {
    const { members } = this.answers;
    if (members.length >= MAX_MEMBERS) throw new CsError('usage', `A team has at most ${MAX_MEMBERS} members.`);
    const added = memberAnswers({});
    members.push(added);
    this.focus(this.fields.findIndex(({ member }) => member === added));
  }

  private removeMember(): void {
    const gone = this.field?.member;
    if (!gone) throw new CsError('usage', 'Go to the member that you want to remove first.');
    if (gone.lead) throw new CsError('usage', 'A team needs its lead; make another member the lead first.');
    const first = this.fields.findIndex(({ member }) => member === gone);
    this.answers.members = this.answers.members.filter((member) => member !== gone);
    this.focus(Math.min(first, this.fields.length - 1));
  }
}
