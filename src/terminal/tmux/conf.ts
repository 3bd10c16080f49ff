// The lines that `cs init tmux` prints for tmux.conf.
import { join as shellJoin } from 'shlex';
import { literal } from './script.js';

export const DEFAULT_KEYS = { prompt: 'P', team: 'T', dash: 'A' };

interface ConfPlan {
  /** Runs this `cs`. */
  argv: readonly string[];
  /** Each follows the prefix. */
  keys: typeof DEFAULT_KEYS;
  menu: boolean;
  status: boolean;
}

/** Quoted as a person would, since people read these lines. */
function word(text: string): string {
  if (/^\w[\w-]*$/.test(text)) return text;
  return /['\n]/.test(text) ? `"${text.replace(/["$\\]/g, '\\$&').replaceAll('\n', '\\n')}"` : `'${text}'`;
}

/** `escapePath` protects the path for each time that tmux expands formats on the way. */
function openPrompt(argv: readonly string[], escapePath: (text: string) => string): string {
  return `run-shell -b ${word(`${escapePath(shellJoin([...argv]))} prompt --client #{q:client_name} --pane #{pane_id} 2>&1`)}`;
}

/** Through `run-shell -C`, as a popup's own command takes no formats. It stays open to show a failure. 3.2 has no `-e`. */
function popup(argv: readonly string[], size: string): string {
  const command = literal(argv.map(word).join(' '));
  return `run-shell -bC ${word(`display-popup -EE ${size} -d '##{pane_current_path}' env TMUX_PANE=#{pane_id} ${command}`)}`;
}

function menu(argv: readonly string[]): string[] {
  const items = [
    `'Rich Prompt' p { ${openPrompt(argv, (path) => literal(literal(path)))} }`,
    "''",
    "'Split Right' h { split-window -h }",
    "'Split Below' v { split-window -v }",
    "'#{?window_zoomed_flag,Unzoom,Zoom}' z { resize-pane -Z }",
    "'Kill Pane' X { confirm-before kill-pane }",
  ];
  return [
    "# The right-click menu, with `set -g mouse on`. tmux's own stays on Alt+right-click.",
    ['bind-key -n MouseDown3Pane display-menu -t = -x M -y M', ...items].join(' \\\n  '),
  ];
}

const STATUS = [
  '# The status segment, unless it is placed already.',
  "if-shell -F '#{m:*@cs-status*,#{status-left}#{status-right}}' {} {",
  "  set-option -gF status-right '##{@cs-status} #{status-right}'",
  "  set-option -gF status-right-length '#{e|+:#{status-right-length},40}'",
  '}',
];

export function tmuxConf({ argv, keys, menu: withMenu, status }: ConfPlan): string {
  const bind = (key: string, note: string, command: string) => `bind-key -N '${note}' ${word(key)} ${command}`;
  return [
    '# From `cs init tmux`.',
    bind(keys.prompt, 'Rich Prompt', openPrompt(argv, literal)),
    bind(keys.team, 'Set up or load a team', popup([...argv, 'terminal', 'team'], '-w 90% -h 90%')),
    bind(keys.dash, 'Dashboard of agents', popup([...argv, 'dash'], '-w 90% -h 90%')),
    ...(withMenu ? menu(argv) : []),
    ...(status ? STATUS : []),
  ].join('\n');
}
