import { currentCaller } from '../../../client/caller.js';
import { Connection } from '../../../client/connection.js';
import { dialIfRunning } from '../../../client/dial.js';
import { ConfigFile } from '../../../core/config/config.js';
import type { Result } from '../../../protocol/methods/index.js';
import { tmuxSocket } from '../../../protocol/paths.js';
import { randomId } from '../../../protocol/text.js';
import { PROTOCOL } from '../../../protocol/version.js';
import type { TabView } from '../../../protocol/views.js';
import type { Candidate, Expectation, Names } from './expectation.js';

/** A daemon that is stuck must not hold up someone's shell. */
const PATIENCE_MS = 3000;

/** Pressing Tab starts no daemon and dials no other machine. */
async function liveTabs(given: Expectation['given']): Promise<TabView[]> {
  const socket = tmuxSocket();
  const stream = given['--node'] ? undefined : await dialIfRunning(socket);
  if (!stream) return [];
  const connection = new Connection(stream);
  const caller = currentCaller(socket, given['-C']);
  const request = { id: randomId(), method: 'tabs.list', params: {}, caller, protocol: PROTOCOL };
  const answer = connection.request(request, { signal: AbortSignal.timeout(PATIENCE_MS) });
  return ((await answer.finally(() => connection.close())) as Result<'tabs.list'>).tabs;
}

export async function namesOf(kind: Names, given: Expectation['given']): Promise<Candidate[]> {
  if (kind === 'tabs') {
    const tabs = (await liveTabs(given)).filter(({ group }) => group === (given['--tab-group'] ?? group));
    return tabs.map(({ name, agent, state }) => ({ value: name, description: agent ? `${agent}, ${state}` : state }));
  }
  if (kind === 'groups') {
    const groups = new Set((await liveTabs(given)).map(({ group }) => group));
    return [...groups].map((value) => ({ value }));
  }
  const config = new ConfigFile().readOrLastGood();
  const names =
    kind === 'agents' ? [...config.profiles.map(({ name }) => name), 'auto', 'shell'] : Object.keys(config[kind]);
  return names.map((value) => ({ value }));
}
