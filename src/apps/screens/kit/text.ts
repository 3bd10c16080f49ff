import stringWidth from 'string-width';
import stripAnsi from 'strip-ansi';

const TAB = '    ';
/** Controls, and the marks that reorder text on screen. */
const UNPRINTABLE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;
const PLAIN = /^[ -~]*$/;
/** Node 20 takes quadratic time to segment a long string. */
const SEGMENTED_AT_ONCE = 512;

export const withUnixNewlines = (text: string): string => text.replace(/\r\n?/g, '\n');

/** Text from another party, without escapes or controls but with its lines and tabs. */
export const sanitised = (text: string): string => withUnixNewlines(stripAnsi(text)).replace(UNPRINTABLE, '');

export const sanitisedLine = (text: string): string => sanitised(text).replace(/\s*\n\s*|\t/g, ' ');

/** What is drawn for text that has to stay as it is, such as a draft. */
export const drawable = (text: string): string => text.replaceAll('\t', TAB).replace(UNPRINTABLE, '\ufffd');

let segmenter: Intl.Segmenter | undefined;

export function graphemes(text: string): string[] {
  if (PLAIN.test(text)) return text.split('');
  segmenter ??= new Intl.Segmenter();
  const found: string[] = [];
  for (let at = 0; at < text.length; ) {
    const piece = Array.from(segmenter.segment(text.slice(at, at + SEGMENTED_AT_ONCE)), ({ segment }) => segment);
    // The cut may have gone through a grapheme, or through the surrogate pair that would have continued one.
    if (at + SEGMENTED_AT_ONCE < text.length) piece.length = Math.max(1, piece.length - 2);
    found.push(...piece);
    at += piece.join('').length;
  }
  return found;
}

const widths = new Map<string, number>();

function widthOfGrapheme(grapheme: string): number {
  if (grapheme.length === 1 && grapheme >= ' ' && grapheme <= '~') return 1;
  const width = widths.get(grapheme) ?? stringWidth(drawable(grapheme));
  widths.set(grapheme, width);
  return width;
}

export const widthOf = (text: string): number =>
  PLAIN.test(text) ? text.length : graphemes(text).reduce((sum, grapheme) => sum + widthOfGrapheme(grapheme), 0);

/** Where each row starts when one line is wrapped at words. A row may end in a space that hangs over `width`. */
export function rowStarts(line: string, width: number): number[] {
  const starts = [0];
  let [offset, column] = [0, 0];
  let lastBreak = { offset: 0, column: 0 };
  for (const grapheme of graphemes(line)) {
    const size = widthOfGrapheme(grapheme);
    // Scripts of wide characters have no spaces, and break anywhere.
    if (size > 1) lastBreak = { offset, column };
    if (column > 0 && column + size > width + (grapheme === ' ' ? 1 : 0)) {
      const at = lastBreak.column > 0 ? lastBreak : { offset, column };
      starts.push(at.offset);
      column -= at.column;
      lastBreak = { offset, column: 0 };
    }
    offset += grapheme.length;
    column += size;
    if (grapheme === ' ') lastBreak = { offset, column };
  }
  return starts;
}

/** The length of the longest start of `text` that fits in `width` columns. */
export function lengthFitting(text: string, width: number): number {
  let [length, left] = [0, width];
  for (const grapheme of graphemes(text)) {
    left -= widthOfGrapheme(grapheme);
    if (left < 0) break;
    length += grapheme.length;
  }
  return length;
}
