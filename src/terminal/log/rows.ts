// Reads raw terminal output as a very wide terminal would show it, one row at a time.

/** A row wraps here, so a redraw reaches no further back and the start of an endless line becomes final. */
export const ROW_COLUMNS = 4096;

export interface Row {
  /** Each character as it ended up, after the blanks that the cursor skipped before it. */
  characters: string[];
  /** One raw offset for each character, rising, so that a cursor can stand between any two. */
  offsets: number[];
  /** The offset after the row. */
  end: number;
  /** An `open` row is the last, and may yet change. */
  ending: 'newline' | 'wrap' | 'open';
}

const TRAIL = String.raw`[\x80-\xbf]`;
const WIDE_CHARACTER = String.raw`[\xc2-\xdf]${TRAIL}|[\xe0-\xef]${TRAIL}{2}|[\xf0-\xf4]${TRAIL}{3}`;
/** A newline ends any sequence, so that reading may begin after any newline. */
const STRING_BODY = String.raw`\x1b[\]PX^_k][^\x07\x1b\n]*`;

const TOKEN = new RegExp(
  [
    String.raw`([\t -~]+)`,
    `(${WIDE_CHARACTER})`,
    String.raw`\x1b\[([0-?]*)[ -/]*([@-~])`,
    // Cut short by the end of what has been written so far.
    String.raw`((?:${STRING_BODY}|\x1b\[[0-?]*[ -/]*|\x1b[ -/]*|[\xc2-\xf4]${TRAIL}{0,2})$)`,
    String.raw`${STRING_BODY}\x07?|\x1b\[[0-?]*[ -/]*|\x1b[ -/]*[0-~]?`,
    '[^]',
  ].join('|'),
  'y',
);

/** Zsh and fish end an unfinished line with a mark and a row of spaces, and then return to wipe what wrapped. */
const WIPE = /\r(?:\xe2\x8f\x8e|\xc2\xb6|~)? \r/y;
const LEAST_PADDING = 10;

const decode = (latin1: string) => Buffer.from(latin1, 'latin1').toString();

class Cells {
  column = 0;
  private characters: (string | undefined)[] = [];
  private offsets: number[] = [];

  get empty(): boolean {
    return this.characters.every((character) => character === undefined);
  }

  put(character: string, offset: number): void {
    this.characters[this.column] = character;
    this.offsets[this.column++] = offset;
  }

  moveTo(column: number): void {
    this.column = Math.max(0, Math.min(column, ROW_COLUMNS));
  }

  erase(mode: number): void {
    if (mode === 1) this.characters.fill(undefined, 0, this.column + 1);
    else this.characters.splice(mode === 0 ? this.column : 0);
  }

  /** Returns whether the row did end in a mark and its padding. */
  dropPadding(): boolean {
    const mark = this.characters.findLastIndex((character) => character !== ' ');
    if (mark < 0 || this.characters.length - mark <= LEAST_PADDING) return false;
    this.characters.splice(mark);
    return true;
  }

  take(end: number, ending: Row['ending']): Row {
    const row: Row = { characters: [], offsets: [], end, ending };
    let blanks = '';
    for (const [column, character] of this.characters.entries()) {
      if (character === undefined) {
        blanks += ' ';
        continue;
      }
      row.characters.push(blanks + character);
      row.offsets.push(this.offsets[column] ?? end);
      blanks = '';
    }
    row.offsets.sort((a, b) => a - b);
    [this.characters, this.offsets, this.column] = [[], [], 0];
    return row;
  }
}

/** Acts on a control sequence, and returns whether the cursor left a row with text in it. */
function control(cells: Cells, parameters: string, command: string): boolean {
  const amount = Number.parseInt(parameters, 10) || 0;
  if (command === 'K') cells.erase(amount);
  else if (command === 'C') cells.moveTo(cells.column + (amount || 1));
  else if (command === 'D') cells.moveTo(cells.column - (amount || 1));
  else if (command === 'G') cells.moveTo(amount - 1);
  else if ('ABEFHdf'.includes(command)) {
    cells.moveTo(0);
    return !cells.empty;
  }
  return false;
}

/** `base` is the offset of `bytes`, which begin a row. */
export function* rowsOf(bytes: Buffer, base: number): Generator<Row> {
  // Latin-1 keeps one character for each byte, so positions are offsets.
  const raw = bytes.toString('latin1');
  const cells = new Cells();
  let at = 0;
  while (at < raw.length) {
    TOKEN.lastIndex = at;
    const [token = '', ascii, wide, parameters = '', command, unfinished] = TOKEN.exec(raw) ?? [];
    if (unfinished) break;
    const offset = base + at;
    WIPE.lastIndex = at;
    at += token.length;

    const characters = ascii ?? (wide || token >= '\x80' ? [decode(token)] : []);
    for (let index = 0; index < characters.length; index++) {
      if (cells.column >= ROW_COLUMNS) yield cells.take(offset + index, 'wrap');
      cells.put(characters[index] ?? '', offset + index);
    }
    if (token === '\b') cells.moveTo(cells.column - 1);
    if (token === '\r') cells.moveTo(0);
    const wiped = token === '\r' && WIPE.test(raw) && cells.dropPadding() && !cells.empty;
    if (token === '\n' || wiped || (command && control(cells, parameters, command)))
      yield cells.take(base + at, 'newline');
  }
  yield cells.take(base + at, 'open');
}
