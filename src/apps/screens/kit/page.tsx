import { Box, Text } from 'ink';
import type { ReactElement } from 'react';
import type { Viewport } from './editor/state.js';
import type { Scroll } from './editor/view.js';
import { joined, type Line, span, toAnsi, truncate, widthOfLine } from './styled.js';

export type Hint = [key: string, action: string];

export interface PageProps {
  size: Viewport;
  header: Line[];
  body: Line[];
  scroll: Scroll;
  footer: Line[];
}

/** What the margins leave for text. The right one holds the scroll bar. */
export const textColumns = ({ columns }: Viewport): number => Math.max(4, columns - 3);

/** As many hints as fit, in their order; those that come last in `importance` are the first to go. */
export function hintLine(hints: Hint[], width: number, importance: string[] = hints.map(([key]) => key)): Line {
  for (let count = importance.length; ; count--) {
    const kept = hints.filter(([key]) => importance.slice(0, count).includes(key));
    const parts = kept.map(([key, action]) => [span(key), span(` ${action}`, 'muted')]);
    const line = joined(parts, span(width < 50 ? '  ' : ' · ', 'muted'));
    if (count <= 1 || widthOfLine(line) <= width) return truncate(line, width);
  }
}

function scrollBar({ start, end, total }: Scroll, height: number): Line[] {
  if (start === 0 && end >= total) return [];
  const length = Math.max(1, Math.min(height - 1, Math.round((height * (end - start)) / total)));
  const first = Math.round(((height - length) * start) / (total - (end - start)));
  return Array.from({ length: height }, (_, row) => [
    row >= first && row < first + length ? span('┃', 'accent') : span('│', 'muted'),
  ]);
}

function Lines({ lines }: { lines: Line[] }): ReactElement | null {
  return lines.length > 0 ? <Text>{lines.map((line) => toAnsi(line) || ' ').join('\n')}</Text> : null;
}

/** A body that scrolls between a header and a footer. */
export function Page({ size, header, body, scroll, footer }: PageProps): ReactElement {
  const bodyRows = Math.max(1, size.rows - header.length - footer.length);
  return (
    <Box flexDirection="column" width={size.columns} paddingLeft={1}>
      <Lines lines={header} />
      <Box height={bodyRows}>
        <Box flexGrow={1}>
          <Lines lines={body} />
        </Box>
        <Lines lines={scrollBar(scroll, bodyRows)} />
      </Box>
      <Lines lines={footer} />
    </Box>
  );
}
