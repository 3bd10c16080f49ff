import { join as shellJoin } from 'shlex';
import { CsError } from '../../protocol/errors.js';
import { PANE_FORMAT, type Pane, type PaneRef, parsePane, runIfOurs } from './panes.js';
import { type Command, literal, not, timeLiteral, when } from './script.js';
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

/** All in one invocation, so that the log has the first byte and an instant exit is caught. */
export async function openWindow(tmux: Tmux, plan: WindowPlan): Promise<Pane> {
  const { session, tabId } = plan;
  const target = `${'id' in session ? session.id : `=${session.newName}`}:=${tabId}`;
  const create =
    'id' in session ? ['new-window', '-t', `${session.id}:`] : ['new-session', '-s', session.newName, ...DETACHED_SIZE];
  const output = await tmux.runStarting(
    [...create, '-d', '-n', tabId, '-c', literal(plan.cwd), '--', ...plan.argv],
    setOption(target, '@cs-id', tabId),
    setOption(target, 'remain-on-exit', 'on'),
    pipeTo(target, plan.sink),
    // A user's destroy-unattached would end a detached session at once.
    ...('id' in session ? [] : [['set-option', '-t', target, 'destroy-unattached', 'off']]),
    ['display-message', '-p', '-t', target, PANE_FORMAT],
    ['rename-window', '-t', target, '--', literal(plan.name)],
  );
  const pane = parsePane(output.trimEnd().split('\n').at(-1) ?? '');
  if (pane.tabId !== tabId) throw new CsError('failed', 'tmux did not open the window; `cs doctor` may say why');
  return pane;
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

export const respawnPane = (tmux: Tmux, ref: PaneRef, argv: string[]): Promise<boolean> =>
  runIfOurs(tmux, ref, [['respawn-pane', '-k', '-t', ref.pane, '--', ...argv]]);

export const focusPane = (tmux: Tmux, ref: PaneRef): Promise<boolean> =>
  runIfOurs(tmux, ref, [
    ['select-window', '-t', ref.pane],
    ['select-pane', '-t', ref.pane],
  ]);

/** tmux 3.3 sometimes misses a child's exit until another child of its own ends. */
export async function collectExitStatus(tmux: Tmux): Promise<void> {
  await tmux.run(['run-shell', 'true']);
}
