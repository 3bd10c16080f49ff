// What a command ends with. Under --json that is one value on stdout, with the error in it if there was one.
import { EXIT_CODES, toWireError, type WireError } from '../../../protocol/errors.js';
import { note, print, printJson, write } from './output.js';

let result: { value: unknown } | undefined;
let failure: Pick<WireError, 'kind' | 'message'> | undefined;
/** How many items of a streamed `messages` have been written. */
let streamed: number | undefined;

/** Prints `text`, or under `--json` keeps `value` for the end. */
export function report({ json }: { json?: boolean }, value: unknown, text: string | string[]): void {
  if (json) result = { value };
  else if (text.length > 0) print([text].flat().join('\n'));
}

const indented = (value: unknown, by: string) => JSON.stringify(value, null, 2).replaceAll('\n', `\n${by}`);

/** Writes more of `{"messages": [...]}`, for a list that may not fit in memory. */
export function streamMessages(messages: unknown[]): void {
  const before = streamed ?? 0;
  const items = messages.map((message, index) => `${before + index > 0 ? ',' : ''}\n    ${indented(message, '    ')}`);
  write((streamed === undefined ? '{\n  "messages": [' : '') + items.join(''));
  streamed = before + messages.length;
}

/** The keys that follow a streamed `messages`. */
export function besideMessages(value: object): void {
  result = { value };
}

/** Reports an error, and sets the exit code unless an earlier failure has. */
export function fail(error: unknown, { quietly = false } = {}): void {
  const { kind, message } = toWireError(error);
  if (!quietly && kind !== 'interrupted') note(message);
  failure ??= { kind, message };
  process.exitCode ||= EXIT_CODES[kind];
}

export function failWith(problems: unknown[]): void {
  for (const problem of problems) if (problem) fail(problem);
}

export function printResult(json: boolean): void {
  if (streamed !== undefined) {
    const others = Object.entries({ ...(result?.value as object), ...(failure && { error: failure }) });
    const rest = others.map(([key, value]) => `,\n  "${key}": ${indented(value, '  ')}`);
    print(`${streamed > 0 ? '\n  ' : ''}]${rest.join('')}\n}`);
  } else if (failure && json) printJson({ messages: [], ...(result?.value as object), error: failure });
  else if (result) printJson(result.value);
}
