// The editor as plain data, and what each key makes of it.
import { type Input, nameOf } from '../keys.js';
import { sanitised } from '../text.js';
import { graphemeAt, Layout, lineAt, nextBoundary, previousBoundary } from './layout.js';

interface Snapshot {
  text: string;
  cursor: number;
}

export interface EditorState extends Snapshot {
  undo: Snapshot[];
  redo: Snapshot[];
  /** What Ctrl+Y brings back. */
  killed: string;
  /** What the last key did, where the next may continue it. */
  run?: 'typing' | 'deleting' | 'killing';
  /** The column that moving up and down aims for. */
  goal?: number;
}

export interface Viewport {
  columns: number;
  rows: number;
}

type Action = (state: EditorState, viewport: Viewport) => EditorState;
type Motion = (state: EditorState) => number;

const UNDO_STEPS = 100;
const WORD = /[\p{L}\p{N}\p{M}_]/u;
const NOT_SPACE = /\S/;

export const editorOf = (text = ''): EditorState => ({ text, cursor: text.length, undo: [], redo: [], killed: '' });

const snapshot = ({ text, cursor }: Snapshot): Snapshot => ({ text, cursor });

function replace(state: EditorState, start: number, end: number, added: string, run?: EditorState['run']): EditorState {
  if (start === end && !added) return state;
  const text = state.text.slice(0, start) + added + state.text.slice(end);
  const undo = run && run === state.run ? state.undo : [...state.undo.slice(1 - UNDO_STEPS), snapshot(state)];
  // What was typed may have joined the grapheme after it.
  const joinedTo = graphemeAt(text, start + added.length);
  const cursor = joinedTo.start === start + added.length || !added ? joinedTo.start : joinedTo.end;
  return { text, cursor, undo, redo: [], killed: state.killed, run };
}

export const insert = (state: EditorState, text: string, run?: 'typing'): EditorState =>
  replace(state, state.cursor, state.cursor, text, run);

/** One step to undo. The cursor stays, unless it was at the end. */
export function withText(state: EditorState, text: string): EditorState {
  if (text === state.text) return state;
  const cursor = state.cursor === state.text.length ? text.length : Math.min(state.cursor, text.length);
  return { ...replace(state, 0, state.text.length, text), cursor: graphemeAt(text, cursor).start };
}

function wordEdge({ text, cursor }: EditorState, step: -1 | 1, word: RegExp): number {
  const ahead = step < 0 ? -1 : 0;
  const inWord = (at: number) => {
    const isSecondHalf = (text.charCodeAt(at) & 0xfc00) === 0xdc00;
    return word.test(String.fromCodePoint(text.codePointAt(isSecondHalf ? at - 1 : at) ?? 32));
  };
  let at = cursor;
  for (const wanted of [false, true])
    while (text[at + ahead] !== undefined && inWord(at + ahead) === wanted) at += step;
  const grapheme = graphemeAt(text, at);
  return step < 0 || grapheme.start === at ? grapheme.start : grapheme.end;
}

const left: Motion = ({ text, cursor }) => previousBoundary(text, cursor);
const right: Motion = ({ text, cursor }) => nextBoundary(text, cursor);
const wordLeft: Motion = (state) => wordEdge(state, -1, WORD);
const wordRight: Motion = (state) => wordEdge(state, 1, WORD);
const lineStart: Motion = ({ text, cursor }) => lineAt(text, cursor).start;
const lineEnd: Motion = ({ text, cursor }) => lineAt(text, cursor).end;

const move =
  (motion: Motion): Action =>
  (state) => ({ ...state, cursor: motion(state), run: undefined, goal: undefined });

const erase =
  (motion: Motion, run: 'deleting' | 'killing'): Action =>
  (state) => {
    const to = motion(state);
    const [start, end] = [Math.min(to, state.cursor), Math.max(to, state.cursor)];
    const next = replace(state, start, end, '', run);
    if (run === 'deleting' || start === end) return next;
    const [gone, earlier] = [state.text.slice(start, end), state.run === 'killing' ? state.killed : ''];
    return { ...next, killed: to < state.cursor ? gone + earlier : earlier + gone };
  };

function moveRows(state: EditorState, { columns }: Viewport, count: number): EditorState {
  const layout = new Layout(state.text, columns);
  const goal = state.goal ?? layout.columnOf(state.cursor);
  let row = layout.rowAt(state.cursor);
  for (let moved = 0; moved < Math.abs(count); moved++) {
    const next = count < 0 ? layout.above(row) : layout.below(row);
    if (!next) return { ...state, cursor: count < 0 ? 0 : state.text.length, run: undefined, goal };
    row = next;
  }
  return { ...state, cursor: layout.offsetAt(row, goal), run: undefined, goal };
}

function transpose(state: EditorState): EditorState {
  const { text } = state;
  const middle = state.cursor === lineEnd(state) ? left(state) : state.cursor;
  if (middle <= lineStart(state)) return state;
  const [start, end] = [previousBoundary(text, middle), nextBoundary(text, middle)];
  return replace(state, start, end, text.slice(middle, end) + text.slice(start, middle));
}

const travel =
  (from: 'undo' | 'redo', to: 'undo' | 'redo'): Action =>
  (state) => {
    const target = state[from].at(-1);
    if (!target) return state;
    const stacks = { [from]: state[from].slice(0, -1), [to]: [...state[to], snapshot(state)] };
    return { ...state, ...target, ...stacks, run: undefined, goal: undefined };
  };

const BINDINGS: [keys: string, action: Action][] = [
  ['Left C-b', move(left)],
  ['Right C-f', move(right)],
  ['Up C-p', (state, viewport) => moveRows(state, viewport, -1)],
  ['Down C-n', (state, viewport) => moveRows(state, viewport, 1)],
  ['PageUp', (state, viewport) => moveRows(state, viewport, -viewport.rows)],
  ['PageDown', (state, viewport) => moveRows(state, viewport, viewport.rows)],
  ['M-b C-Left M-Left', move(wordLeft)],
  ['M-f C-Right M-Right', move(wordRight)],
  ['Home C-a', move(lineStart)],
  ['End C-e', move(lineEnd)],
  ['C-Home M-<', move(() => 0)],
  ['C-End M->', move(({ text }) => text.length)],
  ['Enter C-j S-Enter', (state) => insert(state, '\n')],
  ['Tab', (state) => insert(state, '\t')],
  ['BSpace C-h', erase(left, 'deleting')],
  ['Delete C-d', erase(right, 'deleting')],
  ['C-w', erase((state) => wordEdge(state, -1, NOT_SPACE), 'killing')],
  ['M-BSpace C-BSpace', erase(wordLeft, 'killing')],
  ['M-d C-Delete', erase(wordRight, 'killing')],
  ['C-k', erase((state) => Math.max(lineEnd(state), right(state)), 'killing')],
  ['C-u', erase((state) => Math.min(lineStart(state), left(state)), 'killing')],
  ['C-y', (state) => insert(state, state.killed)],
  ['C-t', transpose],
  ['C-z C-_ C-/', travel('undo', 'redo')],
  ['M-z M-_', travel('redo', 'undo')],
];

const ACTIONS = new Map(BINDINGS.flatMap(([keys, action]) => keys.split(' ').map((name) => [name, action] as const)));

export const EDITOR_KEYS = [...ACTIONS.keys()];

/** Left to whoever holds the editor. tmux passes Cmd+Enter as Alt+Enter. */
export const SUBMIT_KEYS = ['M-Enter', 'C-s', 'C-Enter'];

/** A key that the editor does not know changes nothing. */
export function edit(state: EditorState, input: Input, viewport: Viewport): EditorState {
  if (input.type === 'key') return ACTIONS.get(nameOf(input))?.(state, viewport) ?? state;
  if (input.type === 'paste') return insert(state, sanitised(input.text));
  // Each word is a step to undo.
  return insert(input.text === ' ' ? { ...state, run: undefined } : state, input.text, 'typing');
}
