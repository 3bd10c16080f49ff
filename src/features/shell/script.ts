import { readFileSync } from 'node:fs';
import { quote } from 'shlex';
import { templatePath } from '../../base/system/installation.js';
import type { Piece } from '../../terminal/tmux/input.js';

/** Each takes precedence over its program's own settings. READNULLCMD is what zsh runs for a bare `<file`. */
// biome-ignore format: a list of words
const PAGER_VARIABLES = [
  'PAGER', 'MANPAGER', 'GIT_PAGER', 'SYSTEMD_PAGER', 'GH_PAGER', 'GLAB_PAGER', 'JJ_PAGER', 'AWS_PAGER', 'BAT_PAGER',
  'DELTA_PAGER', 'PSQL_PAGER', 'PERLDOC_PAGER', 'RI_PAGER', 'READNULLCMD',
];

const REPLACES_SHELL = /(^|[;&|({\n])\s*(exec\s+[^\s\d<>&{]|omz\s+reload\b)/;

/** The pager variables to set to `cat` for `command`. Skips those that it names, and all if it replaces the shell, which would keep them. */
const pagersToStop = (command: string): string[] =>
  REPLACES_SHELL.test(command) ? [] : PAGER_VARIABLES.filter((name) => !new RegExp(`\\b${name}\\b`).test(command));

export interface Dialect {
  template: string;
  source: string;
  /** The shell has a line editor, to which a bracketed paste is text in any of its modes. */
  edits: boolean;
  quote(text: string): string;
}

const POSIX: Dialect = { template: 'exec.sh', source: '.', edits: false, quote };

export const DIALECTS: Record<string, Dialect | undefined> = {
  bash: { ...POSIX, edits: true },
  sh: POSIX,
  dash: POSIX,
  ash: POSIX,
  zsh: { ...POSIX, template: 'exec.zsh', edits: true },
  fish: {
    template: 'exec.fish',
    source: 'source',
    edits: true,
    quote: (text) => (/^[\w./-]+$/.test(text) ? text : `'${text.replace(/['\\]/g, '\\$&')}'`),
  },
};

const SHOWN_CHARACTERS = 2000;

/** What the person watching the pane reads, as the line that is typed only names a file. */
function bannerOf(command: string, from: string): string {
  const whole = command.trimEnd();
  const shown = whole.length > SHOWN_CHARACTERS ? `${whole.slice(0, SHOWN_CHARACTERS)} [cut]` : whole;
  return `\x1b[2m[exec from ${from}]\x1b[0m ${shown.replace(/[^\P{Cc}\n\t]/gu, '?')}`;
}

interface Fields {
  command: string;
  from: string;
  nonce: string;
  /** A file that the script may overwrite. */
  notes: string;
  /** The shell's own arguments. */
  argv: string[];
}

/** The arguments that start such a shell again. A login shell has a dash before its name. */
const again = ([name = 'sh', ...rest]: string[]) =>
  name.startsWith('-') ? [name.slice(1), ...rest, '-l'] : [name, ...rest];

/** The command is never typed, so no line editor, history expansion or open quote can change it. */
export function scriptOf(dialect: Dialect, { command, from, nonce, notes, argv }: Fields): string {
  const pagers = pagersToStop(command);
  // The space keeps a command that starts with a dash from being an option of `eval`.
  const words = {
    command: ` ${command}`,
    banner: bannerOf(command, from),
    nonce,
    notes,
    pagers,
    shell: again(argv),
    lastLines: templatePath('last-lines.sh'),
  };
  return readFileSync(templatePath('shell', dialect.template), 'utf8').replace(
    /\{\{(\w+)\}\}/g,
    (_, key: keyof typeof words) => [words[key]].flat().map(dialect.quote).join(' '),
  );
}

/** Many shells keep a line that starts with a space out of their history. Fish would trim a pasted one. */
export const lineThatSources = ({ source, quote, edits }: Dialect, file: string): Piece[] => [
  { text: ' ' },
  { text: `${source} ${quote(file)}`, bracketed: edits },
  { text: '\r' },
];
