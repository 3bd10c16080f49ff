// Commands reach tmux as a script on its standard input. All escaping for tmux is in this file.

/** A word, or a block of commands such as a branch of `if-shell`. */
export type Argument = string | Command[];
export type Command = Argument[];

const octal = (byte: number) => `\\${byte.toString(8).padStart(3, '0')}`;

/** Octal escapes leave the parser nothing to expand or split, and make the script plain ASCII. */
export const quote = (word: string): string =>
  `"${word.replace(/[^ !#%-[\]-}]+/g, (run) => [...Buffer.from(run)].map(octal).join(''))}"`;

/** A `command-alias` replaces only the very name that it lists, and tmux takes any unambiguous start of a name. */
export const unaliased = (name: string): string => name.slice(0, -1);

/** One line: tmux drops the rest of it when a command fails. */
export function toScript(commands: Command[]): string {
  const render = (argument: Argument) => (typeof argument === 'string' ? quote(argument) : `{ ${toScript(argument)} }`);
  return commands.map(([name, ...rest]) => [unaliased(String(name)), ...rest].map(render).join(' ')).join(' ; ');
}

/**
 * For an argument that tmux expands as a format (names, paths, titles), where `#(...)` would run.
 * Doubling does not protect a run of `#` before `[`, but there it is left as written.
 */
export const literal = (text: string): string =>
  text.replace(/#+(\[?)/g, (run, bracket) => (bracket ? run : run + run));

/** For a format that also passes through strftime: `pipe-pane` and `display-message`. */
export const timeLiteral = (text: string): string => literal(text).replaceAll('%', '%%');

export const equals = (variable: string, value: string): string =>
  `#{==:#{${variable}},${value.replace(/[#,}]/g, '#$&')}}`;

export const not = (condition: string): string => `#{?${condition},0,1}`;

export const all = (...conditions: string[]): string => conditions.reduce((left, right) => `#{&&:${left},${right}}`);

export const print = (format: string): Command => ['display-message', '-p', format];

export function when(pane: string, condition: string, then: Command[], otherwise?: Command[]): Command {
  return ['if-shell', '-F', '-t', pane, condition, then, ...(otherwise ? [otherwise] : [])];
}

/** Each is a search of the whole screen. */
const MOST_ROWS = 40;

/** A tmux condition that the pane still shows these rows. Special characters become wildcards. */
export function onScreen(rows: string[]): string {
  const patterns = rows.slice(-MOST_ROWS).map((row) => row.replace(/[\s#,{}*?[\]\\%]+/gu, '*'));
  return `#{==:${patterns.map((pattern) => `#{?#{C:${pattern}*},,missing}`).join('')},}`;
}
