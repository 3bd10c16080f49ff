import { currentCaller } from '../../../client/caller.js';
import { Connection } from '../../../client/connection.js';
import { dialIfRunning } from '../../../client/dial.js';
import { ConfigFile } from '../../../core/config/config.js';
import type { Input, MethodName, Result } from '../../../protocol/methods/index.js';
import { tmuxSocket } from '../../../protocol/paths.js';
import { randomId } from '../../../protocol/text.js';
import { PROTOCOL } from '../../../protocol/version.js';
import type { Candidate, Expectation, Names } from './expectation.js';

/** A daemon that is stuck must not hold up someone's shell. */
const PATIENCE_MS = 3000;

const NEWEST_MESSAGES = 30;
const SHOWN_CHARACTERS = 50;

/** Pressing Tab starts no daemon and dials no other machine. */
async function askIfRunning<M extends MethodName>(
  method: M,
  params: Input<M>,
  given: Expectation['given'],
): Promise<Result<M> | undefined> {
  const socket = tmuxSocket();
  const stream = given['--node'] ? undefined : await dialIfRunning(socket);
  if (!stream) return undefined;
  const connection = new Connection(stream);
  const request = { id: randomId(), method, params, caller: currentCaller(socket, given['-C']), protocol: PROTOCOL };
  const answer = connection.request(request, { signal: AbortSignal.timeout(PATIENCE_MS) });
  return (await answer.finally(() => connection.close())) as Result<M>;
}

const liveTabs = async (given: Expectation['given']) => (await askIfRunning('tabs.list', {}, given))?.tabs ?? [];

const described = (value: string, ...facts: (string | null)[]): Candidate => ({
  value,
  description: facts.filter(Boolean).join(', ').slice(0, SHOWN_CHARACTERS),
});

export async function namesOf(kind: Names, given: Expectation['given']): Promise<Candidate[]> {
  if (kind === 'tabs') {
    const tabs = (await liveTabs(given)).filter(({ group }) => group === (given['--tab-group'] ?? group));
    return tabs.map(({ name, agent, state }) => ({ value: name, description: agent ? `${agent}, ${state}` : state }));
  }
  if (kind === 'groups') {
    const groups = new Set((await liveTabs(given)).map(({ group }) => group));
    return [...groups].map((value) => ({ value }));
  }
  if (kind === 'messages') {
    const request = { selector: {}, done: true, brief: true, limit: NEWEST_MESSAGES };
    const { messages = [] } = (await askIfRunning('queue.list', request, given)) ?? {};
    return messages.map(({ id, tab, state, text }) => described(id, tab, state, text));
  }
  if (kind === 'dialogs') {
    const { dialogs = [] } = (await askIfRunning('dialogs.list', { all: !given['-C'] }, given)) ?? {};
    return dialogs.map(({ id, tab, text }) => described(id, tab, text));
  }
  if (kind === 'branches') {
    const callerEnv = process.env as Record<string, string>;
    const { branches = [] } = (await askIfRunning('branches.list', { callerEnv }, given)) ?? {};
    return branches.map(({ name, subject }) => described(name, subject));
  }
  if (kind === 'tasks') {
    const { runs = [] } = (await askIfRunning('runs.list', {}, given)) ?? {};
    return runs.flatMap(({ tasks }) => tasks.map(({ handle, state, text }) => described(handle, state, text)));
  }
  const config = new ConfigFile().readOrLastGood();
  const profiles = config.profiles.map(({ name }) => name);
  if (kind === 'runners')
    return [...new Set([...profiles, ...Object.keys(config.presets)])].map((value) => ({ value }));
  const names =
    kind === 'profiles' ? profiles : kind === 'agents' ? [...profiles, 'auto', 'shell'] : Object.keys(config[kind]);
  return names.map((value) => ({ value }));
}
