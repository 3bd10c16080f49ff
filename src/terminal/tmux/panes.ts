import { all, type Command, equals, not, when } from './script.js';
import { NoServerError, type Tmux } from './tmux.js';

/** Pane ids start again with each server, so a pane is a tab's only while its `@cs-id` says so. */
export interface PaneRef {
  pane: string;
  id: string;
}

export const isOurs = ({ pane, id }: PaneRef): string => all(equals('pane_id', pane), equals('@cs-id', id));

/** The line that tmux itself draws in a pane whose program has ended. */
export const isDeathNotice = (line: string): boolean => line.startsWith('Pane is dead');

const text = (value: string) => value;
const flag = (value: string) => value === '1';
const optionalNumber = (value: string) => (value === '' ? undefined : Number(value));

/** Free text has its tabs and newlines replaced, so that it cannot pass for other fields. */
const free = (variable: string) => `s/[\t\n]/ /:${variable}`;

const FIELDS = {
  pane: ['pane_id', text],
  tabId: ['@cs-id', text],
  session: ['session_id', text],
  attached: ['session_attached', (value: string) => Number(value) > 0],
  server: ['pid', text],
  serverStart: ['start_time', text],
  pid: ['pane_pid', Number],
  tty: ['pane_tty', text],
  dead: ['pane_dead', flag],
  exitStatus: ['pane_dead_status', optionalNumber],
  exitSignal: ['pane_dead_signal', text],
  inMode: ['pane_in_mode', (value: string) => Number(value) > 0],
  inputOff: ['pane_input_off', flag],
  piped: ['pane_pipe', flag],
  alternateScreen: ['alternate_on', flag],
  cursorX: ['cursor_x', Number],
  cursorY: ['cursor_y', Number],
  cursorVisible: ['cursor_flag', flag],
  width: ['pane_width', Number],
  /** Changes with each second in which a key is pressed anywhere in the session. */
  sessionActivity: ['session_activity', text],
  /** The last attempts to have been pasted and submitted here. */
  pasted: ['@cs-pasted', text],
  submitted: ['@cs-submitted', text],
  /** The last request to have pressed keys here. */
  keyed: ['@cs-keys', text],
  command: [free('pane_current_command'), text],
  cwd: [free('pane_current_path'), text],
  title: [free('pane_title'), text],
} as const;

export type Pane = { [Key in keyof typeof FIELDS]: ReturnType<(typeof FIELDS)[Key][1]> };

/** These need no system call in tmux, so asking for them in every pane is cheap. */
const BRIEF = ['pane', 'tabId', 'session', 'attached', 'server', 'serverStart', 'pid', 'dead', 'piped'] as const;
export type BriefPane = Pick<Pane, (typeof BRIEF)[number]>;

const EVERY_FIELD = Object.keys(FIELDS) as (keyof Pane)[];

const formatOf = (keys: readonly (keyof Pane)[]) => keys.map((key) => `#{${FIELDS[key][0]}}`).join('\t');

/** This release alone prints a backslash before whatever looks like a shell variable. */
const ESCAPING_RELEASE = 304;

function parse<Key extends keyof Pane>(tmux: Tmux, keys: readonly Key[], line: string): Pick<Pane, Key> {
  const exact = tmux.program.release === ESCAPING_RELEASE ? line.replace(/\\(?=\$[A-Za-z_{])/g, '') : line;
  const values = exact.split('\t');
  return Object.fromEntries(keys.map((key, at) => [key, FIELDS[key][1](values[at] ?? '')])) as Pick<Pane, Key>;
}

const PANE_FORMAT = formatOf(EVERY_FIELD);
const parsePane = (tmux: Tmux, line: string): Pane => parse(tmux, EVERY_FIELD, line);

/** A pid alone can come round again after a reboot. */
export const serverOf = (pane: BriefPane): string => `${pane.server}@${pane.serverStart}`;

/** With no server there is nothing to print. */
export async function query(tmux: Tmux, ...commands: Command[]): Promise<string> {
  try {
    return await tmux.run(...commands);
  } catch (error) {
    if (error instanceof NoServerError) return '';
    throw error;
  }
}

export async function listPanesBriefly(tmux: Tmux): Promise<BriefPane[]> {
  // list-panes fails on a server that has no session.
  const output = await query(tmux, ['if-shell', '-F', '#{S:1}', [['list-panes', '-a', '-F', formatOf(BRIEF)]]]);
  const lines = output.split('\n').filter(Boolean);
  return lines.map((line) => parse(tmux, BRIEF, line));
}

/** `target` is anything that tmux takes for a pane. */
export async function findPane(tmux: Tmux, target: string): Promise<Pane | undefined> {
  // display-message accepts any target; has-session is what refuses a wrong one.
  const commands = [
    ['has-session', '-t', target],
    ['display-message', '-p', '-t', target, PANE_FORMAT],
  ];
  const output = await tmux.run(...commands).catch(() => '');
  return output ? parsePane(tmux, output.replace(/\n$/, '')) : undefined;
}

export interface Capture {
  pane: Pane;
  /** With colours and styles, unless `flags` said otherwise. */
  text: string;
  /** The last key of any client whose active pane this is, rounded down to the second. Attaching counts as one. */
  keyAt?: number;
}

const CAN_TYPE = all(not('#{client_readonly}'), not('#{client_control_mode}'));

/** tmux covers a pane with what a `run-shell` printed, which looks like scrolling and stays until someone presses a key. */
const UNSEEN_NOTICE = all(
  equals('pane_mode', 'view-mode'),
  equals('pane_in_mode', '1'),
  not('#{window_active_clients}'),
);

/** The pane's facts and its screen at one instant; undefined when it is gone. */
export async function capture(tmux: Tmux, ref: PaneRef, flags = ['-e']): Promise<Capture | undefined> {
  const output = await query(
    tmux,
    when(ref.pane, isOurs(ref), [
      when(ref.pane, UNSEEN_NOTICE, [['copy-mode', '-q', '-t', ref.pane]]),
      ['list-clients', '-F', `#{?${all(equals('pane_id', ref.pane), CAN_TYPE)},#{client_activity},0}`],
      ['display-message', '-p', '-t', ref.pane, PANE_FORMAT],
      ['capture-pane', '-p', '-t', ref.pane, ...flags],
    ]),
  );
  const [head, clients = '', facts = ''] = output.match(/^((?:\d+\n)*)([^\n]*)\n/) ?? [];
  if (!head) return undefined;
  const keyAt = 1000 * Math.max(...clients.split('\n').map(Number)) || undefined;
  return { pane: parsePane(tmux, facts), text: output.slice(head.length), keyAt };
}

interface Guard {
  conditions?: string[];
  /** Run whatever the conditions say. */
  before?: Command[];
  after?: Command[];
}

/** Runs commands only if the pane is still the tab's and every condition holds, and says whether they ran. */
export async function runIfOurs(tmux: Tmux, ref: PaneRef, commands: Command[], guard: Guard = {}): Promise<boolean> {
  const { conditions = [], before = [], after = [] } = guard;
  const guarded = when(ref.pane, all(isOurs(ref), ...conditions), [...commands, ['display-message', '-p', 'ran']]);
  return (await query(tmux, ...before, guarded, ...after)).endsWith('ran\n');
}

/** As `serverOf`, for a server that may have no pane to ask. Undefined when none answers. */
export async function runningServer(tmux: Tmux): Promise<string | undefined> {
  try {
    return (await tmux.run(['display-message', '-p', '#{pid}@#{start_time}'])).trim();
  } catch (error) {
    if (error instanceof NoServerError) return undefined;
    throw error;
  }
}
