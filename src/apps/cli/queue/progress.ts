import type { Progress } from '../../../protocol/methods/steering.js';
import { oneLine } from '../../../protocol/text.js';
import { timeOf } from '../support/times.js';

const WIDEST_BAR = 40;

/** One line, which needs no colour: `#` has succeeded, `x` has not, and `.` is left. */
export function progressLine({ succeeded, failed, left, held }: Progress, columns: number): string {
  const total = succeeded + failed + left;
  const width = Math.max(1, Math.min(WIDEST_BAR, Math.floor(columns / 4)));
  const share = (count: number) => Math.floor((width * count) / Math.max(1, total));
  const crosses = failed > 0 ? Math.max(1, share(failed)) : 0;
  const bar = ('#'.repeat(Math.max(0, share(succeeded + failed) - crosses)) + 'x'.repeat(crosses)).padEnd(width, '.');
  const holds = held.map(
    ({ tab, hold, resumes_at }) => `${oneLine(tab)}: ${hold}${resumes_at ? ` until ${timeOf(resumes_at)}` : ''}`,
  );
  const counts = `[${bar}] ${succeeded + failed}/${total}${failed > 0 ? `, ${failed} failed` : ''}`;
  const characters = [...[counts, ...holds].join('  ')];
  return characters.length < columns ? characters.join('') : `${characters.slice(0, columns - 2).join('')}…`;
}
