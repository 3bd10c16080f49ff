// A run's agents: what `--agent` means, and the tabs in which they work.

import { basename, join, resolve } from 'node:path';
import { DRIVERS } from '../../agents/drivers.js';
import { recognises } from '../../agents/identify.js';
import { obstacleToPermissions } from '../../agents/permissions.js';
import { findProgram } from '../../base/system/files.js';
import { freePortRange } from '../../base/system/ports.js';
import type { Config } from '../../core/config/config.js';
import { argumentValues, profileStartedBy, programsOf } from '../../core/tabs/command-line.js';
import { commandOf } from '../../core/tabs/plan.js';
import type { Tab } from '../../core/tabs/tab.js';
import { CsError } from '../../protocol/errors.js';
import type { Permissions } from '../../protocol/runs.js';
import { randomId, slugOf } from '../../protocol/text.js';
import type { Task } from '../tasks/task.js';
import { cwdOfRun, placeOfRun, type Run, type RunAgent } from './run.js';
import type { RunServices } from './services.js';

type Env = Record<string, string>;

/** Within this, `cs` declines an agent's offer, and a half-drawn screen stops looking like a dialog. */
export const LASTING_MS = 2500;

export const permissionsOf = ({ settings }: Run): Permissions => settings.permissions ?? 'confined';

function firstInstalled(env: Env): string {
  const names = Object.keys(DRIVERS);
  const found = names.find((name) => findProgram(name, env.PATH));
  if (found) return found;
  throw new CsError('failed', `no agent is installed; install one of ${names.join(', ')}, or name yours with --agent`);
}

/** `word` is a preset, a profile's name or a command line. */
export function agentNamed(word: string, { presets, profiles }: Config, env: Env): RunAgent {
  const preset = Object.hasOwn(presets, word) ? presets[word] : undefined;
  const matched = profiles.find(({ name }) => name === word)?.match.find((one) => findProgram(one, env.PATH));
  const command = preset ? commandOf(preset) : findProgram(word, env.PATH) ? word : (matched ?? word);
  if (!command || preset?.node)
    throw new CsError('usage', `the preset "${word}" is a shell, or is for another machine; name an agent`);
  const harness = profileStartedBy(command, profiles)?.name;
  // An interpreter may come before the agent's own name.
  const named = harness ?? profiles.find((one) => recognises(one, argumentValues(command).slice(0, 1)))?.name;
  const name = preset ? word : (named ?? slugOf(basename(programsOf(command)[0] ?? 'agent')));
  return { name, command, harness, env: preset?.env ?? {} };
}

/** Each has a name of its own. One that is given twice gets twice the tasks. */
export function agentsNamed(words: string[] | undefined, config: Config, env: Env): RunAgent[] {
  const byWord = new Map<string, RunAgent>();
  return (words ?? [firstInstalled(env)]).map((word) => {
    const agent = byWord.get(word) ?? agentNamed(word, config, env);
    const isTaken = !byWord.has(word) && [...byWord.values()].some(({ name }) => name === agent.name);
    byWord.set(word, isTaken ? { ...agent, name: `${agent.name}-${byWord.size + 1}` } : agent);
    return byWord.get(word) ?? agent;
  });
}

/** Throws unless the agent is installed, and can work here under the run's permissions. */
export async function checkAgent({ name, command, harness, env: own }: RunAgent, run: Run, { profiles }: Config) {
  const [env, cwd] = [{ ...run.env, ...own }, cwdOfRun(run)];
  const [program] = programsOf(command);
  const path = program?.includes('/') ? resolve(cwd, program) : undefined;
  if (program && !(path ? findProgram(basename(path), join(path, '..')) : findProgram(program, env.PATH)))
    throw new CsError(
      'failed',
      `the agent ${program} is not installed, or not on the PATH; install it, or choose another with --agent`,
    );
  const [profile, permissions] = [profiles.find((one) => one.name === harness), permissionsOf(run)];
  const agent = { pids: [], program: program ? [program] : [], cwd, env };
  const obstacle = profile
    ? await obstacleToPermissions(profile, permissions, agent, argumentValues(command))
    : permissions === 'confined' &&
      `cs knows no sandbox for ${name}, as the first word of its command is no agent; start it with the agent, or pass --permissions own`;
  if (obstacle) throw new CsError('failed', obstacle);
}

export const tabsOfRun = (run: Run, { registry }: Pick<RunServices, 'registry'>): Tab[] =>
  registry.all().filter(({ record }) => record.run?.id === run.id);

export const markOfReview = ({ id }: Task): string => `${id}review`;

/** The tab of a task's author or its reviewer, if that is waiting at a dialog. */
export const tabAtDialog = (task: Task, { registry }: Pick<RunServices, 'registry'>): Tab | undefined =>
  registry
    .live()
    .find(
      ({ record: { visit }, status, stateSince }) =>
        status.state === 'blocked' &&
        Date.now() - stateSince >= LASTING_MS &&
        [task.id, markOfReview(task)].includes(visit?.job ?? ''),
    );

export const freePortsBeside = ({ registry }: RunServices): Promise<string> =>
  freePortRange(registry.all().map(({ record }) => record.visit?.env.CS_PORT));

/** The tab has no agent until it is sent to a worktree. One with a `purpose` is for that alone, and takes no tasks. */
export async function openTab(run: Run, agent: RunAgent, { lifecycle }: RunServices, purpose?: string): Promise<Tab> {
  const { name, command, harness, env, home } = agent;
  const cwd = cwdOfRun(run);
  const plan = {
    ...placeOfRun(run),
    name: [run.name, purpose ?? name].map(slugOf).join('-'),
    renameIfTaken: true,
    cwd,
    command,
    harness,
    env: { ...run.env, ...env },
    chosenEnv: Object.keys(env),
    run: { id: run.id, agent: name, permissions: permissionsOf(run), takesTasks: !purpose, home },
  };
  return lifecycle.open(plan, { id: randomId(), caller: { cwd, user: 'cs' } });
}

export async function closeTab(tab: Tab, { lifecycle, registry }: RunServices): Promise<void> {
  if (tab.live) await lifecycle.close(tab);
  else registry.remove(tab, 'closed');
}
