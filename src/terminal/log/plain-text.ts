import { isUtf8 } from 'node:buffer';
import { MAX_READ_BYTES } from '../../protocol/limits.js';
import type { LogText } from '../../protocol/methods/log.js';
import type { OutputLog } from './output-log.js';
import { type Row, rowsOf } from './rows.js';

export interface Span {
  log: Pick<OutputLog, 'read'>;
  start: number;
  end: number;
  /** Nothing will follow, so an unfinished last line is text like the rest. */
  final?: boolean;
}

/** How far back a cursor's line is looked for. Beyond that, the cursor counts as the start of a row. */
const LOOKBACK_BYTES = 64 * 1024;
/** The most raw output that one read goes through. */
const WINDOW_BYTES = 1024 * 1024;
const LONGEST_TAIL_BYTES = 4 * WINDOW_BYTES;
const LONGEST_SKIP_BYTES = 4096;
const NEWLINE = 10;

const NOT_PLAIN = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]|\r[^\r\n]/;

/** The whole lines at the start of `bytes` that need no drawing, as nearly all of a flood does not. */
function plainLines(bytes: Buffer): Buffer {
  const first = bytes.toString('latin1').search(NOT_PLAIN);
  const plain = first < 0 ? bytes : bytes.subarray(0, first);
  const lines = plain.subarray(0, plain.lastIndexOf(NEWLINE) + 1);
  return isUtf8(lines) ? lines : Buffer.alloc(0);
}

/** The bytes around `from`, beginning where its line does. */
function windowAt({ log, start, end }: Span, from: number): { base: number; bytes: Buffer } {
  const wanted = Math.max(start, from - LOOKBACK_BYTES);
  const read = log.read(wanted, Math.min(end, from + WINDOW_BYTES) - wanted);
  const before = Math.max(0, from - read.start);
  const newline = read.bytes.subarray(0, before).lastIndexOf(NEWLINE);
  const skipped = newline >= 0 || read.start === start ? newline + 1 : before;
  const base = read.start + skipped;
  return { base, bytes: read.bytes.subarray(skipped, Math.max(0, end - read.start)) };
}

/** What is left of one line after the cursor. */
class Line {
  size = 0;
  private readonly characters: string[] = [];
  private readonly offsets: number[] = [];

  get text(): string {
    return this.characters.join('');
  }

  add({ characters, offsets }: Row, from: number): void {
    const first = offsets.findIndex((offset) => offset >= from);
    if (first < 0) return;
    this.characters.push(...characters.slice(first));
    this.offsets.push(...offsets.slice(first));
    this.size += Buffer.byteLength(characters.slice(first).join(''));
  }

  /** The part of the line that fits `limit`, at least one character. Undefined if the whole line fits. */
  part(limit: number): { text: string; nextByte: number } | undefined {
    let size = 0;
    const count = this.characters.findIndex((character, index) => {
      size += Buffer.byteLength(character);
      return size > limit && index > 0;
    });
    const nextByte = this.offsets[count];
    return nextByte === undefined ? undefined : { text: this.characters.slice(0, count).join(''), nextByte };
  }
}

/** The text from `cursor` on: whole lines up to `limit` bytes, or the next part of a longer one. */
export function readText(span: Span, cursor: number, limit: number): LogText {
  const { base, bytes } = windowAt(span, Math.max(cursor, span.start));
  const from = Math.max(cursor, base);
  const windowEnd = base + bytes.length;
  // The log was erased meanwhile, with its tab.
  if (windowEnd <= from && windowEnd < span.end)
    return { text: '', nextByte: span.end, truncated: false, pending: '', missed: span.end - cursor };
  const plain = from === base ? plainLines(bytes.subarray(0, limit)) : Buffer.alloc(0);
  const read = {
    text: plain.toString().replace(/\r+\n/g, '\n'),
    nextByte: from + plain.length,
    truncated: true,
    pending: '',
    missed: from - cursor,
  };

  let [line, size] = [new Line(), Buffer.byteLength(read.text)];
  for (const row of rowsOf(bytes.subarray(plain.length), base + plain.length)) {
    if (row.end <= from && row.ending !== 'open') continue;
    line.add(row, from);
    if (row.ending === 'wrap' && line.size <= limit) continue;
    const last = row.ending === 'open' && windowEnd >= span.end;
    if (last && (!span.final || line.size === 0))
      return { ...read, truncated: false, pending: line.text, nextByte: span.final ? span.end : read.nextByte };

    const overflows = row.end - from > limit || size + line.size + 1 > limit || (row.ending === 'open' && !last);
    if (overflows && read.nextByte > from) return read;
    const part = line.size > limit ? line.part(limit) : undefined;
    if (part) return { ...read, ...part };

    // A row that fills the window, such as a long-running progress bar, is given as it stands.
    read.text += line.text + (last || row.ending === 'wrap' || (row.ending === 'open' && !line.size) ? '' : '\n');
    read.nextByte = row.ending === 'open' && (last || row.end <= from) ? windowEnd : row.end;
    if (row.ending !== 'newline') return { ...read, truncated: !last };
    [line, size] = [new Line(), size + line.size + 1];
  }
  return read;
}

/** The last `limit` bytes of `text`, from the start of a line if one begins there. */
function endOf(text: string, limit: number): string {
  const bytes = Buffer.from(text);
  if (bytes.length <= limit) return text;
  const newline = bytes.indexOf(NEWLINE, bytes.length - limit - 1);
  let from = newline >= 0 && newline < bytes.length - 1 ? newline + 1 : bytes.length - limit;
  while (((bytes[from] ?? 0) & 0xc0) === 0x80) from++;
  return bytes.subarray(from).toString();
}

/** Only a read from the start of a line can take plain lines in bulk. */
function lineStartNear({ log }: Span, from: number): number {
  const { start, bytes } = log.read(from, LONGEST_SKIP_BYTES);
  return start === from ? from + bytes.indexOf(NEWLINE) + 1 : from;
}

/** The last `limit` bytes of text, with a cursor after them. `whole` says that nothing came before. */
export function readTail(span: Span, limit: number): LogText & { whole: boolean } {
  for (let reach = 2 * limit + LOOKBACK_BYTES; ; reach *= 4) {
    const from = Math.max(span.start, span.end - Math.min(reach, LONGEST_TAIL_BYTES));
    let read = readText(span, from > span.start ? lineStartNear(span, from) : from, MAX_READ_BYTES);
    const rotated = read.missed > 0;
    let all = read.text;
    while (read.truncated) {
      read = readText(span, read.nextByte, MAX_READ_BYTES);
      all += read.text;
    }
    const text = endOf(all, limit);
    if (from > span.start && text === all && reach < LONGEST_TAIL_BYTES && !rotated) continue;
    return { ...read, text, missed: 0, whole: from === span.start && text === all && !rotated };
  }
}
