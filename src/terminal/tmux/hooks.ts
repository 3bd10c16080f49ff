// Keeps the user's `after-` hooks from running after the commands of cs, where they could split, type, print or wait.
import type { TmuxProgram } from './program.js';
import { type Command, quote, toScript } from './script.js';

/** tmux has this hook, and never runs it itself. */
const SPARE_HOOK = 'after-queue';
/** Commands whose hooks still run: they act for the user, and nothing later depends on what the hook does. */
const LEFT_HOOKED = new Set(['select-window', 'select-pane', 'copy-mode', 'kill-pane']);

/** A format that is empty unless one of the hooks is set. Before tmux 3.5 it sees only a hook's first entry. */
export const anyHook = (hooks: string[]): string => hooks.map((hook) => `#{${hook}}#{${hook}[0]}`).join('');

const namesIn = (commands: Command[]): string[] =>
  commands.flatMap(([name, ...rest]) => [String(name), ...rest.filter(Array.isArray).flatMap(namesIn)]);

const ifElse = (condition: string, then: Command[][], otherwise: Command[][]) =>
  [`%if ${quote(condition)}`, ...then.map(toScript), '%else', ...otherwise.map(toScript), '%endif\n'].join('\n');

/** Running a hook on a server that has no session crashes tmux 3.2. */
export const hooksNeedSession = ({ release }: TmuxProgram): boolean => release < 303;

/** A script of `lines`, which runs `instead` if any of their commands has a hook. */
export function unlessHooked(lines: Command[][], instead: Command[]): string {
  const names = [...new Set(namesIn(lines.flat()))].filter((name) => !LEFT_HOOKED.has(name));
  return ifElse(anyHook(names.map((name) => `after-${name}`)), [instead], lines);
}

/** A script of `lines` that runs as a hook, since a hook's commands set off no others. It makes every client redraw. */
export function withoutHooks(program: TmuxProgram, lines: Command[][]): string {
  const asHook = [
    // The hook unsets itself first, before a command can wait and let another client run it again.
    ['set-hook', '-g', SPARE_HOOK, toScript([['set-hook', '-gu', SPARE_HOOK]])],
    ...lines.map((line) => ['set-hook', '-ga', SPARE_HOOK, toScript(line)]),
    ['set-hook', '-R', SPARE_HOOK],
  ];
  return hooksNeedSession(program) ? ifElse('#{S:1}', [asHook], lines) : `${toScript(asHook)}\n`;
}
