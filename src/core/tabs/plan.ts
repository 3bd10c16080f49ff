import { basename } from 'node:path';
import { join as shellJoin } from 'shlex';
import { inheritedByTab } from '../../agents/drivers.js';
import { CsError } from '../../protocol/errors.js';
import type { Caller } from '../../protocol/frames.js';
import { MAX_AGENT_TABS, MAX_NAME_LENGTH } from '../../protocol/limits.js';
import type { NewTab } from '../../protocol/methods/tabs.js';
import type { Config, Preset } from '../config/config.js';
import { profileStartedBy } from './command-line.js';
import type { TabRecord } from './record.js';
import { checkAllowed, existingDirectory, rootOf, workspaceOf } from './workspace.js';

export const DEFAULT_GROUP = 'default';

/** A request for a tab, checked and with its preset applied. Making one changes nothing. */
export interface TabPlan
  extends Pick<TabRecord, 'name' | 'group' | 'workspace' | 'cwd' | 'command' | 'harness' | 'env' | 'createdBy'>,
    Pick<TabRecord, 'worktree' | 'team' | 'mcpEnv' | 'restart' | 'chosenEnv' | 'run'> {
  /** A name in use gets a suffix instead of being refused. */
  renameIfTaken: boolean;
  prompt?: string;
}

export function presetNamed(name: string, config: Config): Preset {
  const preset = Object.hasOwn(config.presets, name) ? config.presets[name] : undefined;
  if (preset) return preset;
  const known = Object.keys(config.presets).join(', ');
  throw new CsError(
    'failed',
    `no preset "${name}"; ${known ? `use one of ${known}` : `add [presets.${name}] to the config`}`,
  );
}

export const commandOf = ({ harness, args }: Preset): string | undefined =>
  harness === 'terminal' ? undefined : shellJoin([harness, ...args]);

export function promptOf({ prompt, promptMode }: NewTab, preset: Preset | undefined): string | undefined {
  const replaced = promptMode === 'replace' && prompt;
  return [!replaced && preset?.prompt, prompt].filter(Boolean).join('\n\n') || undefined;
}

export function planTab(request: NewTab, caller: Caller, config: Config): TabPlan {
  if (request.command && request.preset) throw new CsError('usage', 'a tab runs a command or a preset; pass only one');
  const preset = request.preset === undefined ? undefined : presetNamed(request.preset, config);
  const workspace = workspaceOf(caller);
  const cwd = request.path
    ? existingDirectory(request.path, caller.cwd)
    : existingDirectory(preset?.working_dir ?? (request.byAgent ? '~' : '.'), rootOf(caller));
  checkAllowed(cwd, config.allow_dirs);

  const command = request.command?.trim() || (preset && commandOf(preset));
  const restarts = request.restart ?? preset?.restart;
  if (restarts && !command)
    throw new CsError('usage', 'only a command is restarted when it dies, and this tab is a shell; give it a command');
  const harness = command ? profileStartedBy(command, config.profiles)?.name : undefined;
  const chosen = { ...preset?.env, ...request.env };
  const firstWord = basename(command?.match(/^[\w./-]+(?=\s|$)/)?.[0] ?? '').slice(0, MAX_NAME_LENGTH);
  return {
    name: request.name ?? request.preset ?? harness ?? (firstWord || 'shell'),
    renameIfTaken: request.name === undefined || request.byAgent === true,
    group: request.group ?? DEFAULT_GROUP,
    workspace,
    cwd,
    command,
    harness,
    env: { ...inheritedByTab(request.callerEnv ?? process.env), ...chosen },
    chosenEnv: Object.keys(chosen),
    restart: restarts ? { deaths: 0 } : undefined,
    prompt: promptOf(request, preset),
  };
}

export function unusedName(wanted: string, taken: string[]): string {
  const stem = [...wanted].slice(0, MAX_NAME_LENGTH - 5).join('');
  let name = wanted;
  for (let suffix = 2; taken.includes(name); suffix++) name = `${stem}-${suffix}`;
  return name;
}

export const nameInUse = (name: string): CsError =>
  new CsError('failed', `a tab named "${name}" is already in this workspace; choose another name, or close that tab`);

export function checkAgentsShare(tabs: { record: TabRecord }[]): void {
  if (tabs.filter(({ record }) => record.createdBy && !record.exit).length < MAX_AGENT_TABS) return;
  throw new CsError('failed', `agents already have ${MAX_AGENT_TABS} tabs alive; terminate or delete one first`);
}
