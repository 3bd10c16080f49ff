import type { PoolView } from '../protocol/views.js';

export function countsOf({ waiting, under_way, succeeded, failed }: PoolView): string {
  const total = waiting + under_way + succeeded + failed;
  const parts = Object.entries({ failed, 'under way': under_way, waiting }).filter(([, count]) => count > 0);
  return [`${succeeded} of ${total} done`, ...parts.map(([label, count]) => `${count} ${label}`)].join(', ');
}

/** A progress bar: `#` succeeded, `x` failed, `.` left. */
export function barOf(succeeded: number, failed: number, left: number, width: number): string {
  const share = (count: number) => Math.floor((width * count) / Math.max(1, succeeded + failed + left));
  const crosses = failed > 0 ? Math.max(1, share(failed)) : 0;
  return ('#'.repeat(Math.max(0, share(succeeded + failed) - crosses)) + 'x'.repeat(crosses)).padEnd(width, '.');
}
