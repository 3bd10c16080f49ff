import type { ShellLine } from '../../agents/shell-line.js';
import { programName, wrappedProgram } from '../../base/system/processes.js';
import type { Snapshot } from '../../core/tabs/snapshot.js';
import type { Tab } from '../../core/tabs/tab.js';
import { squeeze } from '../../protocol/text.js';
import { readText } from '../../terminal/log/plain-text.js';
import { DIALECTS } from './script.js';

export interface Obstacle {
  /** The cause, then the remedy. */
  why: string;
  /** How long it is worth waiting for it to pass. */
  patience: 'none' | 'moment' | 'hooks' | 'prompt' | 'start';
}

const LONGEST_PROMPT_BYTES = 4096;
const PROMPT_END = /[$#%>❯➜λ»] ?$/u;
const TEXT_AFTER_PROMPT = /[$#%❯] .*\S/u;
/** An open quote or heredoc, and fish's `read`. */
const MORE_INPUT = /^((d?quote|heredoc|cmdsubst|pipe|if|then|for|while|function|cmdand|cmdor|read) ?)*> ?$/;
const QUESTION = /[:?]\s*$/;

/** Without prompt hooks, only its look tells a prompt from a `read` that waits for input. */
function looksLikePrompt({ beforeCaret: line, known }: Omit<ShellLine, 'empty'>, tab: Tab): boolean {
  const { mark, barePrompt, bracketedPaste } = tab.observer.signals;
  if (MORE_INPUT.test(line) || !line.trim()) return false;
  if ([mark?.prompt, barePrompt].some((prompt = '') => squeeze(prompt) === squeeze(line))) return true;
  if (known && !QUESTION.test(line)) return true;
  if (TEXT_AFTER_PROMPT.test(line)) return false;
  // Only a line editor turns bracketed paste on. Before the first output, the log cannot tell.
  const editing = bracketedPaste || (tab.record.adopted && tab.log.extent().end === 0);
  return PROMPT_END.test(line) || (editing && line.endsWith(' ') && !QUESTION.test(line));
}

/**
 * Old output may stand on either side of a prompt, and look like typing. The log tells them apart: the caret
 * follows a prompt that is the last thing in it. `execEnd` is where the last exec left the log.
 */
function promptIsLastLogged({ mark, logEnd, shell }: Snapshot, tab: Tab, execEnd = 0): boolean {
  const beforeCaret = (prompt: string) => squeeze(shell?.line?.beforeCaret ?? '').endsWith(squeeze(prompt));
  if (mark) return mark.phase === 'prompt' && mark.offset === logEnd && beforeCaret(mark.prompt);
  if (!execEnd || logEnd <= execEnd || logEnd - execEnd > LONGEST_PROMPT_BYTES) return false;
  const { pending } = readText({ log: tab.log, start: execEnd, end: logEnd }, execEnd, LONGEST_PROMPT_BYTES);
  return PROMPT_END.test(pending) && looksLikePrompt({ beforeCaret: pending }, tab) && beforeCaret(pending);
}

/** Why a command cannot be typed into the pane as it was seen, or undefined when its shell is at an empty prompt. */
export function obstacleAt(snapshot: Snapshot, tab: Tab, execEnd?: number): Obstacle | undefined {
  const { pane, shell, mark, agent, foreground } = snapshot;
  const meanwhile = 'wait for it, answer it with a write, or interrupt it with C-c';
  if (pane.dead) return { why: 'it has exited; restart it', patience: 'none' };
  const harness = agent?.profile.name ?? (snapshot.starting ? tab.record.harness : undefined);
  if (harness) return { why: `it runs the agent ${harness}, not a shell; send it a message`, patience: 'none' };
  if (snapshot.starting) return { why: 'its shell is still starting; look at its screen', patience: 'start' };
  if (pane.inMode || pane.inputOff)
    return { why: 'someone is scrolling the pane, or its input is off; try again later', patience: 'moment' };
  if (mark?.phase === 'drawing' && foreground[0]?.pid === pane.pid && !shell?.line)
    return { why: 'it is busy drawing its prompt; try again', patience: 'prompt' };
  if (!shell) {
    const running = wrappedProgram(foreground) ?? foreground[0];
    const program = running ? programName(running) : pane.command;
    return { why: `it is busy running ${program}; ${meanwhile}`, patience: 'moment' };
  }
  if (!DIALECTS[shell.name])
    return { why: `exec knows bash, zsh, fish and sh, not ${shell.name}; start one of those`, patience: 'none' };
  if (promptIsLastLogged(snapshot, tab, execEnd)) return undefined;
  if (shell.line && !shell.line.empty)
    return { why: 'it is busy with half-typed text; send or clear that text', patience: 'moment' };
  if (shell.line && (mark || looksLikePrompt(shell.line, tab))) return undefined;
  // A line editor with no prompt mark may have lost its hooks, as after `exec zsh`, which takes a while to tell.
  const patience = mark && tab.observer.signals.bracketedPaste ? 'hooks' : 'moment';
  return { why: `it is busy: its shell shows no empty prompt; ${meanwhile}`, patience };
}

/** A prompt, in a process whose exec never marked its end: the command was `exec zsh`, or the like. */
export function showsNewShell(
  { shell, foreground }: Snapshot,
  tab: Tab,
  old: { pid: number; argv: string[] },
): boolean {
  const [process] = foreground;
  if (!shell?.line || process?.pid !== old.pid) return false;
  const prompting = tab.observer.signals.bracketedPaste && /[$#%❯] $/u.test(shell.line.beforeCaret);
  const recognised = shell.line.known && looksLikePrompt(shell.line, tab);
  return prompting || recognised || process.argv.join(' ') !== old.argv.join(' ');
}

/** A prompt straight after Ctrl-C: the way out when nothing is left in the shell to mark an exec's end. */
export function showsInterruption({ shell, observation: { screen } }: Snapshot): boolean {
  const above = screen.rows[screen.cursor.y - 1]?.text ?? '';
  return above.trimEnd().endsWith('^C') && PROMPT_END.test(shell?.line?.beforeCaret ?? '');
}
