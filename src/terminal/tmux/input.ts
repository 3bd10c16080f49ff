import { rmSync, unlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { missing, unless } from '../../base/system/expected.js';
import { makePrivateDir } from '../../base/system/files.js';
import { CsError } from '../../protocol/errors.js';
import { runtimeDir } from '../../protocol/paths.js';
import { randomId } from '../../protocol/text.js';
import { type PaneRef, runIfOurs } from './panes.js';
import { type Command, equals, literal, not, when } from './script.js';
import type { Tmux } from './tmux.js';

/** `bytes` go by way of a file, which is pasted whole even if the daemon dies meanwhile. `text` is for a few, none of them NUL. */
export type Piece = ({ bytes: Buffer } | { text: string }) & { bracketed?: boolean };

export interface Typing {
  pieces: Piece[];
  /** The foreground command that the gate saw; nothing is typed into another. */
  command: string;
  /** The session's activity time as the gate saw it, when someone is at the pane. Nothing is typed after a newer key. */
  sessionActivity?: string;
  /** Formats that must hold as well. */
  conditions?: string[];
  /** Set on the pane with the paste, which is skipped if it is there already: a record that outlives the daemon. */
  stamp?: { option: '@cs-pasted' | '@cs-submitted'; value: string };
}

/** Pasting into a dead pane crashes tmux 3.3. */
const ALIVE = not('#{pane_dead}');
const TAKES_INPUT = [ALIVE, not('#{pane_in_mode}'), not('#{pane_input_off}')];

/** From 3.7, tmux rewrites control characters in a paste unless told not to; older ones reject the flag. */
const SANITISING_RELEASE = 307;

const pasteDir = (tmux: Tmux) => join(runtimeDir(tmux.socket), 'pastes');

/**
 * Types by pasting, which is byte-exact and, unlike send-keys, never copied to synchronized panes.
 * Returns false, having typed nothing, when the pane is not as it was seen.
 */
export async function type(tmux: Tmux, ref: PaneRef, typing: Typing): Promise<boolean> {
  const buffers = typing.pieces.map((piece) => {
    const name = `cs-${randomId()}`;
    return { ...piece, name, file: join(pasteDir(tmux), name) };
  });
  const inFiles = buffers.filter((buffer) => 'bytes' in buffer);
  try {
    if (inFiles.length > 0) makePrivateDir(pasteDir(tmux));
    for (const { file, bytes } of inFiles) writeFileSync(file, bytes, { mode: 0o600 });
    return await paste(tmux, ref, buffers, typing);
  } finally {
    for (const { file } of inFiles) unless(missing, () => unlinkSync(file));
  }
}

/** Removes what a daemon that died was about to paste. */
export const discardPastes = (tmux: Tmux): void => rmSync(pasteDir(tmux), { recursive: true, force: true });

function paste(
  tmux: Tmux,
  ref: PaneRef,
  buffers: (Piece & { name: string; file: string })[],
  { command, sessionActivity, conditions = [], stamp }: Typing,
) {
  const exact = tmux.program.release >= SANITISING_RELEASE ? ['-r', '-S'] : ['-r'];
  const guard = [...TAKES_INPUT, equals('pane_current_command', command), ...conditions];
  if (sessionActivity) guard.push(equals('session_activity', sessionActivity));
  if (stamp) guard.push(not(equals(stamp.option, stamp.value)));

  // Loading lets other clients run, so it comes before the guard and not inside it.
  const load = buffers.map(
    (buffer): Command =>
      'bytes' in buffer
        ? ['load-buffer', '-b', buffer.name, literal(buffer.file)]
        : ['set-buffer', '-b', buffer.name, '--', buffer.text],
  );
  const pasting = buffers.map(({ name, bracketed }) => [
    'paste-buffer',
    ...exact,
    ...(bracketed ? ['-p'] : []),
    '-b',
    name,
    '-t',
    ref.pane,
  ]);
  const record = stamp ? [['set-option', '-p', '-t', ref.pane, stamp.option, stamp.value]] : [];
  const discard = buffers.map(({ name }) => ['delete-buffer', '-b', name]);
  return runIfOurs(tmux, ref, [...pasting, ...record], { conditions: guard, before: load, after: discard });
}

const NAMED_KEYS =
  'Enter|Escape|Tab|BTab|Space|BSpace|Up|Down|Left|Right|Home|End|PageUp|PageDown|PgUp|PgDn|PPage|NPage|IC|DC|Insert|Delete|F[1-9]|F1[0-2]';
const KEY = new RegExp(`^([CMS]-){0,3}(${NAMED_KEYS}|[^\\p{Cc}])$`, 'iu');

/** tmux would type an unknown name as text. */
export function checkKeys(keys: string[]): void {
  const unknown = keys.find((key) => !KEY.test(key));
  if (unknown === undefined) return;
  const keyForms = 'use one character or a name such as Enter, Escape, Up or C-c';
  throw new CsError('usage', `"${unknown}" is not a key`, {
    command: `${keyForms}, and \`cs terminal write\` for text`,
    tool: `${keyForms}, and send_to_subshell for text`,
  });
}

/** Presses keys in this pane alone, once for each `requestId`. Returns false when it takes no input. */
export function pressKeys(tmux: Tmux, ref: PaneRef, keys: string[], requestId: string): Promise<boolean> {
  const target = ['-t', ref.pane];
  const press = ['send-keys', ...target, '--', ...keys];
  const unsynchronized: Command[] = [
    ['set-option', '-p', ...target, 'synchronize-panes', 'off'],
    press,
    ['set-option', '-p', '-u', ...target, 'synchronize-panes'],
    when(ref.pane, not('#{pane_synchronized}'), [['set-option', '-p', ...target, 'synchronize-panes', 'on']]),
  ];
  const once = when(ref.pane, not(equals('@cs-keys', requestId)), [
    ['copy-mode', '-q', ...target],
    when(ref.pane, '#{pane_synchronized}', unsynchronized, [press]),
    ['set-option', '-p', ...target, '@cs-keys', requestId],
  ]);
  return runIfOurs(tmux, ref, [once], { conditions: [ALIVE, not('#{pane_input_off}')] });
}
