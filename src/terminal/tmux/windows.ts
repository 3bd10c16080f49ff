import { join as shellJoin } from 'shlex';
import { CsError } from '../../protocol/errors.js';
import { oneLine } from '../../protocol/text.js';
import { anyHook, hooksNeedSession } from './hooks.js';
import { type PaneRef, runIfOurs } from './panes.js';
import { all, type Command, literal, not, print, timeLiteral, when } from './script.js';
import type { Tmux } from './tmux.js';

/** The size of a session that nobody has attached to yet. */
const DETACHED_SIZE = ['-x', '120', '-y', '40'];

export interface WindowPlan {
  tabId: string;
  name: string;
  /** An existing session's id, or the name for a new one. */
  session: { id: string } | { newName: string };
  cwd: string;
  argv: string[];
  sink: string[];
}

const pipeTo = (target: string, sink: string[]): Command => [
  'pipe-pane',
  '-t',
  target,
  timeLiteral(`exec ${shellJoin(sink)}`),
];

const setOption = (target: string, option: string, value: string): Command => [
  'set-option',
  '-p',
  '-t',
  target,
  option,
  value,
];

/** Hooks that tmux runs by itself once a window has been made, and that may pipe its pane or type into it. */
const EVENT_HOOKS = anyHook(['session-created', 'window-linked']);
const WOULD_EXIT = all('#{exit-unattached}', not('#{S:#{?session_attached,1,}}'));
const PLACEHOLDER = ['sleep', '30'];
const OPENED = /^opened (%\d+) (\S+)$/m;

const either = (condition: string, then: Command[], otherwise: Command[]): Command => [
  'if-shell',
  '-F',
  condition,
  then,
  otherwise,
];

/** Follows the program's start in the same invocation, so that the log has the first byte and an instant exit is caught. */
const claim = (target: string, plan: WindowPlan): Command[] => [
  setOption(target, '@cs-id', plan.tabId),
  setOption(target, 'remain-on-exit', 'on'),
  // The user's hook could remove the pane with its exit code, or run its command again.
  ['set-hook', '-p', '-t', target, 'pane-died', ''],
  // Agents say in the title whether they are working. Older versions lack the option.
  ['set-option', '-pq', '-t', target, 'allow-set-title', 'on'],
  pipeTo(target, plan.sink),
  ['display-message', '-p', '-t', target, `opened #{pane_id} #{pid}@#{start_time}`],
  ['rename-window', '-t', target, '--', literal(plan.name)],
];

/** Returns the pane, and its server as `serverOf` names it. */
export async function openWindow(tmux: Tmux, plan: WindowPlan): Promise<{ pane: string; server: string }> {
  const { session, tabId } = plan;
  const inSession = `${'id' in session ? session.id : `=${session.newName}`}:`;
  const window = (argv: string[]) => [
    '-dP',
    '-F',
    'made #{pane_id}',
    '-n',
    tabId,
    '-c',
    literal(plan.cwd),
    '--',
    ...argv,
  ];
  const create = (argv: string[]): Command[] =>
    'id' in session
      ? [['new-window', '-t', inSession, ...window(argv)]]
      : [
          ['new-session', '-s', session.newName, ...DETACHED_SIZE, ...window(argv)],
          // A user's destroy-unattached would end a detached session at once.
          ['set-option', '-q', '-t', inSession, 'destroy-unattached', 'off'],
        ];
  const atOnce = [...create(plan.argv), ...claim(`${inSession}=${tabId}`, plan)];
  const hooked = hooksNeedSession(tmux.program) ? '1' : EVENT_HOOKS;
  const open = either(hooked, create(PLACEHOLDER), atOnce);
  const { stdout, stderr } = await tmux.runStarting(either(WOULD_EXIT, [print('unattached')], [open]));
  if (stdout.startsWith('unattached')) {
    throw new CsError(
      'failed',
      'tmux has `exit-unattached on`, and would end the tab at once as nobody is attached; attach first, or take that out of tmux.conf',
    );
  }

  // The hooks have had their turn with the placeholder, and the program starts after them.
  const [, made] = stdout.match(/^made (%\d+)$/m) ?? [];
  const output =
    made && !OPENED.test(stdout)
      ? await tmux.run(['respawn-pane', '-k', '-t', made, '--', ...plan.argv], ...claim(made, plan))
      : stdout;
  const [, pane, server] = output.match(OPENED) ?? [];
  if (pane && server) return { pane, server };
  const cause = oneLine(stderr.trim()) || 'no answer';
  throw new CsError('failed', `tmux did not open the window (${cause}); see whether it does without your tmux.conf`);
}

export async function sessionNames(tmux: Tmux): Promise<string[]> {
  return (await tmux.run(['list-sessions', '-F', '#{session_name}']).catch(() => '')).split('\n');
}

export async function claimPane(tmux: Tmux, ref: PaneRef): Promise<void> {
  await tmux.run(setOption(ref.pane, '@cs-id', ref.id));
}

/** Never replaces a pipe: it may be the user's. Returns whether the sink was started. */
export const openPipe = (tmux: Tmux, ref: PaneRef, sink: string[]): Promise<boolean> =>
  runIfOurs(tmux, ref, [pipeTo(ref.pane, sink)], { conditions: [not('#{pane_pipe}'), not('#{pane_dead}')] });

/** Leaves an adopted pane as it was found. */
export function releasePane(tmux: Tmux, ref: PaneRef, closePipe: boolean): Promise<boolean> {
  const options = ['@cs-pasted', '@cs-submitted', '@cs-keys', '@cs-id'];
  const unset = options.map((option) => ['set-option', '-p', '-u', '-q', '-t', ref.pane, option]);
  const close = when(ref.pane, not('#{pane_dead}'), [['pipe-pane', '-t', ref.pane]]);
  return runIfOurs(tmux, ref, closePipe ? [close, ...unset] : unset);
}

export const killPane = (tmux: Tmux, ref: PaneRef): Promise<boolean> =>
  runIfOurs(tmux, ref, [['kill-pane', '-t', ref.pane]]);

/** Without `-c`, tmux would start it where the pane was first opened, which may be a worktree that it has left. */
export const respawnPane = (tmux: Tmux, ref: PaneRef, cwd: string, argv: string[]): Promise<boolean> =>
  runIfOurs(tmux, ref, [['respawn-pane', '-k', '-t', ref.pane, '-c', literal(cwd), '--', ...argv]]);

export const focusPane = (tmux: Tmux, ref: PaneRef): Promise<boolean> =>
  runIfOurs(tmux, ref, [
    ['select-window', '-t', ref.pane],
    ['select-pane', '-t', ref.pane],
  ]);

/** tmux 3.3 sometimes misses a child's exit until another child of its own ends. */
export async function collectExitStatus(tmux: Tmux): Promise<void> {
  await tmux.run(['run-shell', 'true']);
}
