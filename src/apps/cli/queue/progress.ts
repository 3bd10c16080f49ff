import { barOf } from '../../../client/pools.js';
import type { Progress } from '../../../protocol/methods/steering.js';
import { oneLine } from '../../../protocol/text.js';
import { timeOf } from '../support/times.js';

const WIDEST_BAR = 40;

export function progressLine({ succeeded, failed, left, held }: Progress, columns: number): string {
  const total = succeeded + failed + left;
  const width = Math.max(1, Math.min(WIDEST_BAR, Math.floor(columns / 4)));
  const bar = barOf(succeeded, failed, left, width);
  const holds = held.map(
    ({ tab, hold, resumes_at }) => `${oneLine(tab)}: ${hold}${resumes_at ? ` until ${timeOf(resumes_at)}` : ''}`,
  );
  const counts = `[${bar}] ${succeeded + failed}/${total}${failed > 0 ? `, ${failed} failed` : ''}`;
  const characters = [...[counts, ...holds].join('  ')];
  return characters.length < columns ? characters.join('') : `${characters.slice(0, columns - 2).join('')}…`;
}
