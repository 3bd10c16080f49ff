import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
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

test('a helper that is slow to start its program is no stray', async () => {
  const taskId = randomId();
  const { agent } = await agentWithChild(taskId, '(sleep 600; :)', 'sh');
  const own = async () => (await processesAmong()).filter(({ group, forked }) => group === agent && !forked);
  await until(async () => (await own()).length === 2);
  const agentProcesses = async () => (await own()).map(({ pid }) => pid);
  expect(await findStrays({ taskId, helpers: [], agentProcesses })).toEqual([]);
});

test('a command that is in a new process at every look is a stray', async () => {
  const taskId = randomId();
  let latest = await agentWithChild(taskId, 'sleep 600', 'sleep');
  const agentProcesses = async () => {
    await Promise.all([latest.agent, latest.child].map(end));
    latest = await agentWithChild(taskId, 'sleep 600', 'sleep');
    return [];
  };
  expect(await findStrays({ taskId, helpers: [], agentProcesses })).toHaveLength(2);
});

test("what a helper starts is the agent's own, and a helper's program inside a command is not", () => {
  const tree = [
    { pid: 1, group: 1, terminalGroup: 1, argv: ['kilo'] },
    { pid: 2, group: 2, terminalGroup: -1, argv: ['git', 'add'] },
    { pid: 3, group: 2, terminalGroup: -1, argv: ['git-lfs', 'filter-process'] },
    { pid: 4, group: 4, terminalGroup: -1, argv: ['npm', 'test'] },
    { pid: 5, group: 4, terminalGroup: -1, argv: ['git', 'status'] },
  ];
  expect(ownProcesses(tree, ([program]) => program === 'git').map(({ pid }) => pid)).toEqual([1, 2, 3]);
});
