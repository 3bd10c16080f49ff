import { listDir } from '../../../base/system/files.js';
import { templatePath } from '../../../base/system/installation.js';
import { CsError } from '../../../protocol/errors.js';
import { edit, editorOf } from '../kit/editor/state.js';
import { EditorView } from '../kit/editor/view.js';
import { type Input, nameOf } from '../kit/keys.js';
import type { Hint } from '../kit/page.js';
import { type Line, span } from '../kit/styled.js';
import { sanitisedLine } from '../kit/text.js';
import { blankAnswers, exampleAnswers, type TeamAnswers } from './answers.js';
import { type Content, marker } from './frame.js';
import type { FormPage, Step } from './page.js';
import { findTeams } from './search.js';
import { SetUp } from './set-up.js';

interface Choice {
  heading: string;
  label: string;
  detail?: string;
  /** Absent for the folder that is typed. */
  step?: Step;
}

const [LOAD, NEW] = ['Load a team', 'Set up a new one'];
const LABEL_COLUMNS = 16;
const HINTS: Hint[] = [
  ['enter', 'choose'],
  ['↑↓', 'move'],
  ['esc', 'quit'],
];

/** The first page: the workspace's teams, and what a new one can start from. */
export class Chooser implements FormPage {
  private readonly choices: Choice[];
  private at: number;
  private typed = editorOf();
  private readonly typedView = new EditorView();
  private viewport = { columns: 40, rows: 1 };

  constructor(
    private readonly workspace: string,
    presets: string[],
  ) {
    const teams = findTeams(workspace);
    const examples = listDir(templatePath('team', 'examples')).map((file) =>
      exampleAnswers(templatePath('team', 'examples', file)),
    );
    // Each keeps its page, so that going back loses nothing that was typed.
    const startingFrom = (answers: TeamAnswers): Choice => ({
      heading: NEW,
      label: answers.name || 'from scratch',
      detail:
        answers.name && answers.members.map(({ handle, command }) => `${handle} ${command || 'shell'}`).join(', '),
      step: { open: new SetUp(answers, presets) },
    });
    this.choices = [
      ...teams.map((dir) => ({ heading: LOAD, label: sanitisedLine(dir), step: { start: dir } })),
      { heading: LOAD, label: 'another folder' },
      ...[blankAnswers(), ...examples].map(startingFrom),
    ];
    this.at = teams.length > 0 ? 0 : 1;
  }

  content(width: number): Content {
    this.viewport = { columns: Math.max(4, width - LABEL_COLUMNS - 3), rows: 1 };
    const lines: Line[] = [];
    let focus = { start: 0, end: 0 };
    for (const [index, { heading, label, detail = '', step }] of this.choices.entries()) {
      const start = lines.length;
      if (heading !== this.choices[index - 1]?.heading) lines.push(...(index > 0 ? [[]] : []), [span(heading, 'bold')]);
      const focused = index === this.at;
      const [typing = []] =
        focused && !step ? this.typedView.draw(this.typed, this.viewport, 'type its path').lines : [];
      const name = label.padEnd(LABEL_COLUMNS);
      lines.push([marker(focused), focused ? span(name, 'accent') : span(name), span(detail, 'muted'), ...typing]);
      if (focused) focus = { start, end: lines.length };
    }
    return {
      title: [span('Teams', 'bold'), span(` in ${sanitisedLine(this.workspace)}`, 'muted')],
      lines,
      focus,
      hints: HINTS,
    };
  }

  handle(input: Input): Step | undefined {
    const key = nameOf(input);
    const { length } = this.choices;
    const step = this.choices[this.at]?.step;
    if (key === 'Escape') return 'back';
    if (key === 'Enter') return step ?? { start: this.typedFolder() };
    if (key === 'Down' || key === 'Tab') this.at = (this.at + 1) % length;
    else if (key === 'Up' || key === 'BTab') this.at = (this.at + length - 1) % length;
    else if (!step) this.typed = edit(this.typed, input, this.viewport);
    return undefined;
  }

  private typedFolder(): string {
    if (this.typed.text.trim()) return this.typed.text.trim();
    throw new CsError('usage', "Type the path of the team's folder first.");
  }
}
