// tmux can drop what a pane's program prints just before it ends, so a test that reads those words holds the end back.
import { join } from 'shlex';

/** A command that returns when tmux has read all that was printed before it: tmux answers this query in its turn. */
export const UNTIL_SHOWN = join(['bash', '-c', 'read -rsdn -p "$1"', 'bash', '\x1b[5n']);

/** A tab's command that does what `command` does, and ends only when tmux has its output. */
export const keepingLastWords = (command) => `${join(['trap', UNTIL_SHOWN, 'EXIT'])}; ${command}`;
