import { type Line, type Style, wrap } from '../kit/styled.js';
import { rule, text } from './layout.js';

const SIGNS: Record<string, Style[]> = { '+': ['good'], '-': ['bad'], '@': ['code'], '\\': ['muted'] };
/** Past this, a line is a minified file's, and is cut. */
const MOST_ROWS_A_LINE = 10;

/** A patch in colour, with a rule for each file. A line keeps its sign, so that it reads without colour too. */
export function diffLines(patch: string, columns: number): Line[] {
  let isInHeader = false;
  return patch.split('\n').flatMap((line): Line[] => {
    if (line.startsWith('diff --git ')) {
      isInHeader = true;
      return [rule(text(line.replace(/^.* "?b\/|"$/g, ''), 'bold'), columns)];
    }
    isInHeader &&= !line.startsWith('@@');
    if (isInHeader) return /^(index |--- |\+\+\+ )/.test(line) ? [] : [text(line, 'muted')];
    const shown = text(
      line
        .slice(0, MOST_ROWS_A_LINE * columns)
        .replace(/\r$/, '')
        .replaceAll('\t', '    '),
      ...(SIGNS[line[0] ?? ''] ?? []),
    );
    return line.length < columns / 4 ? [shown] : wrap(shown, columns);
  });
}
