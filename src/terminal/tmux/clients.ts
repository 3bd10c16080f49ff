import { query } from './panes.js';
import type { Tmux } from './tmux.js';

/** A terminal at which a person can see a popup and type into it. */
export interface AttachedClient {
  name: string;
  session: string;
  window: string;
  /** The client's active pane. */
  pane: string;
  columns: number;
  rows: number;
  /** When the last key was pressed, rounded down to the second. Keys typed into a popup do not count. */
  activeAt: number;
}

export interface PanePlace {
  pane: string;
  tabId: string;
  session: string;
  window: string;
  columns: number;
  rows: number;
}

export interface Audience {
  /** The most recently active first. */
  clients: AttachedClient[];
  /** A window that is linked into two sessions has its panes listed twice. */
  places: PanePlace[];
}

const formatOf = (...variables: string[]) => variables.map((variable) => `#{${variable}}`).join('\t');
const PLACE = ['session_id', 'window_id', 'pane_id'];
const UNUSABLE = '||:#{client_control_mode},#{client_readonly}';
const CLIENT = formatOf('client_name', ...PLACE, 'client_width', 'client_height', 'client_activity', UNUSABLE);
const PANE = formatOf('@cs-id', ...PLACE, 'pane_width', 'pane_height');

async function rowsOf(tmux: Tmux, command: string[]): Promise<string[][]> {
  // Both commands fail on a server that has no session.
  const output = await query(tmux, ['if-shell', '-F', '#{S:1}', [command]]);
  return output.split('\n').flatMap((line) => (line ? [line.split('\t')] : []));
}

const placeOf = ([, session = '', window = '', pane = '', columns, rows]: string[]) => ({
  session,
  window,
  pane,
  columns: Number(columns),
  rows: Number(rows),
});

/** Who is attached, and where each pane is. */
export async function findAudience(tmux: Tmux): Promise<Audience> {
  const [clients, panes] = await Promise.all([
    rowsOf(tmux, ['list-clients', '-F', CLIENT]),
    rowsOf(tmux, ['list-panes', '-a', '-F', PANE]),
  ]);
  return {
    clients: clients
      .filter((row) => row[7] !== '1')
      .map((row) => ({ name: row[0] ?? '', ...placeOf(row), activeAt: Number(row[6]) * 1000 }))
      .sort((a, b) => b.activeAt - a.activeAt),
    places: panes.map((row) => ({ tabId: row[0] ?? '', ...placeOf(row) })),
  };
}

/** Whether the client's session holds one of the tabs. */
export const attends = ({ places }: Audience, client: AttachedClient, tabIds: string[]): boolean =>
  places.some(({ tabId, session }) => session === client.session && tabIds.includes(tabId));

export async function showPane(tmux: Tmux, client: string, { session, window, pane }: PanePlace): Promise<void> {
  await tmux.run(['switch-client', '-E', '-c', client, '-t', `${session}:${window}.${pane}`]);
}
