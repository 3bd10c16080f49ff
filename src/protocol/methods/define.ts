import * as z from 'zod';
import { DEFAULT_READ_BYTES, MAX_MESSAGE_BYTES, MAX_NAME_LENGTH, MAX_READ_BYTES } from '../limits.js';

/** How a request is treated on its way to another machine. */
export interface Routing {
  /** The `name` or selector is not that of a tab that exists, so no machine is searched for one. */
  namesNoTab?: boolean;
  /** The method is a later step of a command, so the link may have broken just before it. */
  continuesCommand?: boolean;
  /** With no node named, every machine answers, or the one that has this survey. */
  spans?: 'surveys' | 'watched surveys' | 'subshells' | { survey: string };
}

export const namesNoTab = (): Routing => ({ namesNoTab: true });
export const continuesCommand = (): Routing => ({ continuesCommand: true });

interface Method<Params extends z.ZodType, Result, Event> {
  params: Params;
  routing?(params: z.output<Params>): Routing;
  /** Never set: it only carries the types. */
  types?: { result: Result; event: Event };
}

/** `method(schema).returns<Result, Event>()` declares one daemon method. Clients import only its type. */
export function method<Params extends z.ZodType>(params: Params, routing?: (params: z.output<Params>) => Routing) {
  return { returns: <Result, Event = never>(): Method<Params, Result, Event> => ({ params, routing }) };
}

export const name = z.string().refine((text) => {
  const length = text.length > 2 * MAX_NAME_LENGTH ? text.length : [...text].length;
  return length >= 1 && length <= MAX_NAME_LENGTH && !/\p{Cc}/u.test(text);
}, `must be 1 to ${MAX_NAME_LENGTH} characters, without control characters`);

/** `name` is a tab's name or id, and `others` are more of them. With a `group` too, a tab must match both. */
export const selector = z.object({
  name: name.optional(),
  others: z.array(name).max(1000).optional(),
  group: name.optional(),
});
export type Selector = z.infer<typeof selector>;

export const withoutNul = z.string().regex(/^[^\0]*$/, 'must not hold a NUL character');

export const variables = z.record(
  z.string().regex(/^[A-Za-z_]\w*$/, 'is not a variable name (letters, digits and _)'),
  withoutNul,
);

export const milliseconds = z.number().min(0);

/** A tmux client's name. */
export const client = withoutNul.max(200);

export const textUpTo = (bytes: number, remedy: string) =>
  z.string().refine((text) => Buffer.byteLength(text) <= bytes, `is over the limit of ${bytes >> 20} MiB; ${remedy}`);

export const byteOffset = z.int().min(0);
export const readLimit = z.int().min(1).max(MAX_READ_BYTES).default(DEFAULT_READ_BYTES);
export const messageText = textUpTo(MAX_MESSAGE_BYTES, "save it in a file and send the file's path");
