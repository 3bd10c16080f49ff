import { type Line, type Style, span } from '../styled.js';

const FENCE = /^ {0,3}(?:```|~~~)/gm;
/** The groups are in the order of `MARKED`. */
const INLINE =
  /(^\s*(?:[-*+]|\d+[.)]) )|(`[^`]+`)|(\*\*[^*]+\*\*)|((?<![\w*])\*[^*\s][^*]*\*|\b_[^_]+_\b)|(!?\[[^[\]]*\]\([^)]*\))/g;
const MARKED: Style[] = ['accent', 'code', 'bold', 'italic', 'good'];

/** Light markdown colouring of one line, which keeps every character. `before` is the text above it. */
export function colourLine(line: string, before: string): Line {
  if (line.match(FENCE)) return [span(line, 'muted')];
  if ((before.match(FENCE)?.length ?? 0) % 2 === 1) return [span(line, 'code')];
  if (/^#{1,6} /.test(line)) return [span(line, 'bold', 'accent')];
  if (line.startsWith('>')) return [span(line, 'italic', 'muted')];
  const parts: Line = [];
  let offset = 0;
  for (const { index, 0: text, ...groups } of line.matchAll(INLINE)) {
    parts.push(span(line.slice(offset, index)), span(text, ...MARKED.filter((_, at) => groups[at + 1])));
    offset = index + text.length;
  }
  return [...parts, span(line.slice(offset))];
}
