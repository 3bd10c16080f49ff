import { InvalidArgumentError } from 'commander';
import { LONGEST_DELAY_MS } from '../../../protocol/limits.js';
import { duration } from './command.js';

const ISO = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?)(Z|[+-]\d\d(?::?\d\d)?)?)?$/i;

function withinReach(ms: number): number {
  if (ms > LONGEST_DELAY_MS) throw new InvalidArgumentError('That is over a year away. Choose a nearer time.');
  return ms;
}

export const delay = (text: string): number => withinReach(duration(text));

function nextOnClock(hour: number, minute: number, now: number): number {
  const on = (daysAhead: number) => {
    const day = new Date(now);
    return new Date(day.getFullYear(), day.getMonth(), day.getDate() + daysAhead, hour, minute).getTime();
  };
  return on(0) > now ? on(0) : on(1);
}

/** `Date` would take the 30th of February for a day in March, and a date alone for midnight in London. */
function fromIso(text: string): number {
  const [, date, time = '00:00', zone = ''] = text.match(ISO) ?? [];
  if (!date || new Date(date).toJSON()?.slice(0, 10) !== date) return Number.NaN;
  return Date.parse(`${date}T${time.replace(',', '.')}${zone.replace(/^[+-]\d\d$/, '$&:00').toUpperCase()}`);
}

/** In epoch milliseconds. */
export function timeToCome(text: string, now = Date.now()): number {
  const [, hour, minute] = text.match(/^([01]?\d|2[0-3]):([0-5]\d)$/) ?? [];
  const at = hour ? nextOnClock(Number(hour), Number(minute), now) : fromIso(text);
  if (Number.isNaN(at))
    throw new InvalidArgumentError('Use HH:MM, such as 06:30, or ISO 8601, such as 2030-01-31T06:30.');
  if (at <= now) throw new InvalidArgumentError('That time is in the past. Give one to come, or leave the flag out.');
  return now + withinReach(at - now);
}
