import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { kilo } from '../../src/agents/kilo/driver.js';
import { ownProcesses } from '../../src/agents/process.js';
import { markingLine } from '../../src/base/system/process-marks.js';
import { processesAmong, signalProcess } from '../../src/base/system/processes.js';
import { randomId } from '../../src/protocol/text.js';
import { findStrays } from '../../src/work/tasks/strays.js';
import { until } from '../support/index.js';

/** A task's agent that, like a busy one, does not collect its child when that ends. */
async function agentWithChild(taskId, child, program) {
  const script = `${markingLine(taskId)}; ${child} & echo $!; exec sleep 600`;
  const agent = spawn('sh', ['-c', script], { detached: true });
  onTestFinished(() => signalProcess(-agent.pid, 'SIGKILL'));
  const pid = Number(await once(agent.stdout, 'data'));
  await until(async () => (await processesAmong([pid]))[0]?.argv[0] === program);
  return { agent: agent.pid, child: pid };
}

async function end(pid) {
  signalProcess(pid, 'SIGKILL');
  await until(async () => (await processesAmong([pid])).length === 0);
}

test("an agent's child that goes on running is a stray", async () => {
  const taskId = randomId();
  const { agent, child } = await agentWithChild(taskId, 'sleep 600', 'sleep');
  const strays = await findStrays({ taskId, helpers: [], agentProcesses: async () => [agent] });
  expect(strays).toMatchObject([{ pid: child, isOfAgent: true }]);
});

test("a helper that ends before the agent's processes are listed is no stray", async () => {
  const taskId = randomId();
  const { agent, child } = await agentWithChild(taskId, 'sleep 600', 'sleep');
  const agentProcesses = () => end(child).then(() => [agent]);
  expect(await findStrays({ taskId, helpers: [], agentProcesses })).toEqual([]);
});

test('a child that has yet to start its program is a stray only if it never does', async () => {
  const taskId = randomId();
  const { agent, child } = await agentWithChild(taskId, '(sleep 600; :)', 'sh');
  const started = async () => (await processesAmong()).filter(({ group, forked }) => group === agent && !forked);
  const own = await until(async () => (await started()).length === 2 && started());
  const pids = own.map(({ pid }) => pid);
  expect(await findStrays({ taskId, helpers: [], agentProcesses: async () => pids })).toMatchObject([{ pid: child }]);
  let looks = 0;
  const agentProcesses = async () => (++looks > 3 ? [...pids, child] : pids);
  expect(await findStrays({ taskId, helpers: [], agentProcesses })).toEqual([]);
});

test('what has left the agent is a stray at first sight, as a command may go on in a new process', async () => {
  const taskId = randomId();
  const { agent, child } = await agentWithChild(taskId, 'sleep 600', 'sleep');
  await end(agent);
  let looks = 0;
  const agentProcesses = async () => (++looks > 1 ? end(child).then(() => []) : []);
  expect(await findStrays({ taskId, helpers: [], agentProcesses })).toMatchObject([{ pid: child, isOfAgent: false }]);
});

test("a snapshot's filter is the agent's own, and the hook of a model's git command is not", () => {
  const snapshots = '/home/me/.local/share/kilo/snapshot/6039/b516';
  const tree = [
    { pid: 1, group: 1, terminalGroup: 1, argv: ['kilo'] },
    { pid: 2, group: 2, terminalGroup: -1, argv: ['git', '--git-dir', snapshots, 'add', '--all'] },
    { pid: 3, group: 2, terminalGroup: -1, argv: ['git-lfs', 'filter-process'] },
    { pid: 4, group: 4, terminalGroup: -1, argv: ['git', 'commit'] },
    { pid: 5, group: 4, terminalGroup: -1, argv: ['sh', '.git/hooks/pre-commit'] },
  ];
  expect(ownProcesses(tree, kilo.helpers).map(({ pid }) => pid)).toEqual([1, 2, 3, 4]);
});
