import type { Survey } from './record.js';

type Size = { columns: number; rows: number };

const COMFORTABLE_COLUMNS = 76;
const MOST_COLUMNS = 120;
const FEWEST_ROWS = 14;
/** The border and margins. */
const FRAME_COLUMNS = 6;
/** The border, the heading, the keys and the gaps between them, and two to spare for what markdown adds. */
const FRAME_ROWS = 10;

/** Code and tables suffer from wrapping, so they may widen the popup. */
const widestBlock = (body: string) =>
  (body.match(/^```[\s\S]*?^```|^\|.*/gm) ?? [])
    .flatMap((block) => block.split('\n'))
    .reduce((widest, line) => Math.max(widest, line.length + 2), 0);

/** A popup cannot be resized, so this is an estimate that suits all of `surveys`; a body that is longer scrolls. */
export function popupSizeFor(surveys: Survey[], client: Size): Size {
  const wanted = Math.max(COMFORTABLE_COLUMNS, ...surveys.map(({ body }) => widestBlock(body) + FRAME_COLUMNS));
  const capped = Math.min(wanted, MOST_COLUMNS);
  // A sliver of the pane at each side would only be noise.
  const columns = client.columns - capped < FRAME_COLUMNS * 2 ? client.columns : capped;
  const rowsOf = (text: string) =>
    text
      .split('\n')
      .reduce((sum, line) => sum + (Math.ceil(line.length / Math.max(1, columns - FRAME_COLUMNS)) || 1), 0);
  const heights = surveys.map(
    ({ body, options, followupDir }) =>
      FRAME_ROWS + rowsOf([body.trim(), ...options].join('\n')) + (followupDir ? 1 : 0),
  );
  const roomy = client.rows > 30;
  return { columns, rows: Math.min(Math.max(FEWEST_ROWS, ...heights), client.rows - (roomy ? 6 : 0)) };
}
