import type { Usage } from '../../../protocol/views.js';

const NEAR_MS = 6 * 24 * 60 * 60 * 1000;

const two = (value: number) => String(value).padStart(2, '0');

/** Local time to the minute, with as much of the day as it takes to tell which. */
export function clockOf(at: number, now = Date.now()): string {
  if (dayOf(at) === dayOf(now)) return hourAndMinute(at);
  return `${Math.abs(at - now) < NEAR_MS ? dayOf(at).slice(0, 3) : dayOf(at).slice(4)} ${hourAndMinute(at)}`;
}

export function hourAndMinute(at: number): string {
  const date = new Date(at);
  return `${two(date.getHours())}:${two(date.getMinutes())}`;
}

export const dayOf = (at: number): string => new Date(at).toDateString().slice(0, 10);

export function lengthOf(ms: number): string {
  const seconds = Math.max(0, ms) / 1000;
  if (seconds < 9.95) return `${seconds.toFixed(1)}s`;
  if (seconds < 60) return `${Math.floor(seconds)}s`;
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  return hours > 0 ? `${hours}h${two(minutes)}m` : `${minutes}m${two(Math.floor(seconds % 60))}s`;
}

function roughly(count: number): string {
  if (count < 1000) return String(count);
  const [scaled, unit] = count < 999_500 ? [count / 1e3, 'k'] : [count / 1e6, 'M'];
  return `${scaled.toFixed(scaled < 9.95 ? 1 : 0)}${unit}`;
}

/** In, then out. */
export const tokensOf = (usage: Usage | null): string =>
  usage?.input || usage?.output ? `${roughly(usage.input)}/${roughly(usage.output)}` : '-';
