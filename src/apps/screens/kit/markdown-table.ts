import { blanks, joined, type Line, span, styled, widthOfLine, wrap } from './styled.js';

type Alignment = 'left' | 'center' | 'right' | null;

const DIVIDER = span(' │ ', 'muted');
const NARROWEST_COLUMN = 6;

/** Narrows the widest columns until all fit; undefined when they would be too narrow to read. */
function columnWidths(cells: Line[][], count: number, width: number): number[] | undefined {
  const natural = Array.from({ length: count }, (_, column) =>
    cells.reduce((widest, row) => Math.max(widest, widthOfLine(row[column] ?? [])), 1),
  );
  const room = width - DIVIDER.text.length * (count - 1);
  for (let cap = room; cap >= NARROWEST_COLUMN; cap--) {
    const widths = natural.map((wanted) => Math.min(wanted, cap));
    if (widths.reduce((sum, each) => sum + each) <= room) return widths;
  }
  return undefined;
}

function aligned(cell: Line, width: number, alignment: Alignment | undefined): Line {
  const spare = width - widthOfLine(cell);
  const before = alignment === 'right' ? spare : alignment === 'center' ? Math.floor(spare / 2) : 0;
  return [blanks(before), ...cell, blanks(spare - before)];
}

/** Each row as "heading: value" lines. */
function asRecords(header: Line[], rows: Line[][], width: number): Line[] {
  return rows.flatMap((row, at) => [
    ...(at > 0 ? [[]] : []),
    ...row.flatMap((cell, column) => wrap([...(header[column] ?? []), span(': ', 'muted'), ...cell], width)),
  ]);
}

/** The first row of `cells` is the header. */
export function drawTable(cells: Line[][], alignments: Alignment[], width: number): Line[] {
  const [headings = [], ...rows] = cells;
  const header = headings.map((cell) => styled(cell, 'bold'));
  const widths = columnWidths(cells, header.length, width);
  if (!widths) return asRecords(header, rows, width);

  const drawRow = (row: Line[]): Line[] => {
    const wrapped = widths.map((columnWidth, column) => wrap(row[column] ?? [], columnWidth));
    return Array.from({ length: Math.max(...wrapped.map(({ length }) => length)) }, (_, at) =>
      joined(
        widths.map((columnWidth, column) => aligned(wrapped[column]?.[at] ?? [], columnWidth, alignments[column])),
        DIVIDER,
      ),
    );
  };
  const rule = span(widths.map((columnWidth) => '─'.repeat(columnWidth)).join('─┼─'), 'muted');
  return [...drawRow(header), [rule], ...rows.flatMap(drawRow)];
}
