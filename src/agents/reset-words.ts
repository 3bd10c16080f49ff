const UNIT_MS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };
const AMOUNT = /(\d+(?:\.\d+)?) ?(ms|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])/g;
const SPAN = new RegExp(`(?:resets?|retry|try again) (?:after|in) ~?((?:${AMOUNT.source},? ?(?:and )?)+)`);

const lengthOf = ([, count, unit = '']: RegExpMatchArray) =>
  Number(count) * UNIT_MS[(unit === 'ms' ? unit : unit[0]) as keyof typeof UNIT_MS];

/** When a limit resets, from words such as "reset after 19h14m47s" or "resets at 2:55 PM" that were written at `at`. */
export function resetInWords(words: string, at: number): number | undefined {
  const span = words.toLowerCase().match(SPAN)?.[1];
  if (span) return [...span.matchAll(AMOUNT)].reduce((sum, amount) => sum + lengthOf(amount), at);
  const [, hour, minute, half] = words.match(/resets at (\d{1,2}):(\d\d)\s*([ap]m)?/i) ?? [];
  if (!hour) return undefined;
  // The agent shows its own local time, and the seconds are left out.
  const time = new Date(at);
  time.setHours(half ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hour), Number(minute), 59, 0);
  if (time.getTime() < at) time.setDate(time.getDate() + 1);
  return time.getTime();
}
