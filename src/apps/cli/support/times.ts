const two = (value: number) => String(value).padStart(2, '0');

/** Local time, with the date unless that is today's. */
export function timeOf(iso: string, now = new Date()): string {
  const at = new Date(iso);
  const date = at.toDateString() === now.toDateString() ? '' : `${two(at.getMonth() + 1)}-${two(at.getDate())} `;
  return `${date}${[at.getHours(), at.getMinutes(), at.getSeconds()].map(two).join(':')}`;
}

/** With no `to`, until now. */
export function durationOf(from: string, to: string | null): string {
  const seconds = Math.max(0, (to ? Date.parse(to) : Date.now()) - Date.parse(from)) / 1000;
  if (seconds < 60) return `${seconds.toFixed(1)}s`;
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  return hours > 0 ? `${hours}h${two(minutes)}m` : `${minutes}m${two(Math.floor(seconds % 60))}s`;
}
