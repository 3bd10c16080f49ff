// The `run` tables of a profile. docs/reference/configuration.md says what each key means.
import * as z from 'zod';

export type Table = Record<string, unknown>;

const words = z.array(z.string());
const launch = z.strictObject({
  args: words,
  env: z.record(z.string().regex(/^[A-Za-z_]\w*$/, 'must be the name of a variable'), z.string()),
});
const mode = launch.extend({ contrary_args: words });

export const runSettings = launch
  .extend({
    confined: mode.extend({ needs: words, settings: z.record(z.string(), z.unknown()) }).partial(),
    all: mode.partial(),
  })
  .partial();

export type RunSettings = z.infer<typeof runSettings>;

export const isTable = (value: unknown): value is Table =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Tables are joined key by key, at any depth. Any other value takes the place of the earlier one. */
export function overlay<Shape extends Table>(base: Shape, over: Shape): Shape {
  const joined = Object.entries(over).map(([key, value]) => {
    const old = base[key];
    return [key, isTable(old) && isTable(value) ? overlay(old, value) : value];
  });
  return { ...base, ...Object.fromEntries(joined) };
}
