import type { ReactElement } from 'react';
import { type BranchState, branchStatesOf, linesOf, outcomeOf } from '../../../client/branches.js';
import type { WatchedTab } from '../../../protocol/events.js';
import type { BranchView } from '../../../protocol/methods/branches.js';
import type { RunView } from '../../../protocol/runs.js';
import type { Viewport } from '../kit/editor/state.js';
import type { Screen } from '../kit/full-screen.js';
import { type Input, nameOf } from '../kit/keys.js';
import { noticeLines } from '../kit/notice.js';
import { type Hint, hintLine, Page, textColumns } from '../kit/page.js';
import { Scroller } from '../kit/scroller.js';
import { joined, type Line, type Style, span, textOf, truncate, widthOfLine, wrapWithin } from '../kit/styled.js';
import { type Confirmation, confirmationLines } from './actions.js';
import { Branches } from './branch-actions.js';
import { diffLines } from './diff.js';
import { openWhenLoaded } from './interlude.js';
import { cell, pointer, rule, scrolledTo, text } from './layout.js';
import type { Session } from './session.js';

const SHARED_HINTS: Hint[] = [
  ['m', 'merge'],
  ['c', 'comment'],
  ['esc', 'back'],
];
const LIST_HINTS: Hint[] = [['enter', 'diff'], ...SHARED_HINTS, ['r', 'refresh'], ['↑↓', 'choose']];
const DIFF_HINTS: Hint[] = [...SHARED_HINTS, ['↑↓ pgup/pgdn', 'scroll']];
const STEPS: Record<string, number> = { Up: -1, k: -1, Down: 1, j: 1, PageUp: -10, PageDown: 10 };
const AS_IN_A_PAGER: Record<string, string> = { Up: 'k', Down: 'j', ' ': 'PageDown', g: 'Home', G: 'End' };
const STYLES: Record<BranchState, Style> = {
  ready: 'good',
  unmerged: 'warning',
  merged: 'muted',
  empty: 'muted',
  dirty: 'warning',
  conflicts: 'bad',
};

function cellsOf(branch: BranchView): Line[] {
  const states = branchStatesOf(branch);
  return [
    text(branch.name),
    text(states.join(', '), STYLES[states.at(-1) ?? 'ready']),
    text(outcomeOf(branch), branch.reason ? 'bad' : 'muted'),
    text(linesOf(branch)),
    text(branch.tab ?? '-', 'muted'),
    text(branch.subject ?? ''),
  ];
}

/** A project's branches, or the diff of one. */
class BranchesScreen implements Screen {
  private index = 0;
  private top = 0;
  private confirmation: Confirmation | undefined;
  private diff: { of: BranchView; patch: string; columns: number; lines: Line[]; scroller: Scroller } | undefined;
  private inView: Line[] = [];

  constructor(
    private readonly session: Session,
    private readonly branches: Branches,
  ) {}

  private get current(): BranchView | undefined {
    const { branches } = this.branches.listing;
    this.index = Math.max(0, Math.min(this.index, branches.length - 1));
    return this.diff?.of ?? branches[this.index];
  }

  view(size: Viewport): ReactElement {
    const { session, confirmation, diff, current } = this;
    const columns = textColumns(size);
    const title = diff
      ? `${diff.of.name} ${linesOf(diff.of)}`
      : `Branches, to merge into ${this.branches.listing.into}`;
    const header = [rule(text(title, 'bold', 'accent'), columns)];
    const conflicts = current?.conflicts.join(', ');
    const footer = [
      ...(conflicts ? wrapWithin(text(`It would conflict in ${conflicts}.`, 'bad'), columns, 2) : []),
      ...(session.notice ? noticeLines(session.notice, size) : []),
      ...(confirmation
        ? confirmationLines(confirmation, columns)
        : [hintLine(diff ? DIFF_HINTS : LIST_HINTS, columns)]),
    ].map((line) => truncate(line, columns));
    const rows = Math.max(1, size.rows - header.length - footer.length);
    if (diff && diff.columns !== columns) Object.assign(diff, { columns, lines: diffLines(diff.patch, columns) });
    const { body, scroll } = diff ? diff.scroller.draw(diff.lines, rows) : this.list(columns, rows);
    this.inView = body;
    return <Page {...{ size, header, body, footer, scroll }} />;
  }

  async handle(inputs: Input[]): Promise<void> {
    const { session, branches } = this;
    for (const key of inputs.map(nameOf)) {
      const { confirmation, current, diff } = this;
      this.confirmation = undefined;
      if (confirmation) confirmation.choices.find((choice) => choice.key === key)?.act();
      else if (['Escape', 'q', 'C-c'].includes(key)) diff ? this.closeDiff() : session.back();
      else if (current && key === 'm') this.confirmation = branches.confirmMerge(current, this.closeDiff);
      else if (current && key === 'c') branches.writeComment(current, this.inView.map(textOf));
      else if (diff) diff.scroller.handle(AS_IN_A_PAGER[key] ?? key);
      else if (STEPS[key]) this.index += STEPS[key];
      else if (key === 'r') session.attempt(branches.load());
      else if (current && (key === 'Enter' || key === 'd')) await this.openDiff(current);
    }
  }

  private list(columns: number, rows: number) {
    const all = this.branches.listing.branches.map(cellsOf);
    const widthOf = (column: number) =>
      Math.min(Math.floor(columns / 3), Math.max(...all.map((cells) => widthOfLine(cells[column] ?? []))));
    const widths = all[0]?.map((_, column, { length }) => (column < length - 1 ? widthOf(column) : 0)) ?? [];
    this.top = scrolledTo(this.top, [this.index, this.index], rows, all.length);
    const body = all.slice(this.top, this.top + rows).map((cells, row) => {
      const aligned = cells.map((line, column) => (widths[column] ? cell(line, widths[column]) : line));
      return truncate([...pointer(this.top + row === this.index), ...joined(aligned, span('  '))], columns);
    });
    const none = wrapWithin(
      text('No branches. `cs run`, `cs poke --branch` and `cs terminal new --worktree` make them.', 'muted'),
      columns,
      rows,
    );
    return { body: all.length > 0 ? body : none, scroll: { start: this.top, end: this.top + rows, total: all.length } };
  }

  private async openDiff(of: BranchView): Promise<void> {
    const { patch, truncated } = await this.branches.diffOf(of);
    const whole = `${patch || 'It has no changes.'}${truncated ? '\n\\ The rest is too long for here. `cs branch diff` has it whole.' : ''}`;
    this.diff = { of, patch: whole, columns: 0, lines: [], scroller: new Scroller() };
  }

  private readonly closeDiff = (): void => {
    this.diff = undefined;
  };
}

export const showBranches = (session: Session, of: WatchedTab | RunView | undefined): Promise<unknown> =>
  openWhenLoaded(session, async () => {
    const branches = new Branches(session, of);
    await branches.load();
    return new BranchesScreen(session, branches);
  });
