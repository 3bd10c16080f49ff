import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { environmentOf, notRunning } from '../../src/agents/process.js';
import { markedProcesses, markingLine } from '../../src/base/system/process-marks.js';

async function start(firstLine, env) {
  const child = spawn('sh', ['-c', `${firstLine}; exec sh -c 'echo started; read line'`], { env });
  onTestFinished(() => child.kill());
  await once(child.stdout, 'data');
  return child.pid;
}

test("what cs runs in an agent's environment is not taken for a process of the agent's task", async () => {
  const task = `task-${process.pid}`;
  const agent = await start(markingLine(task), { PATH: process.env.PATH, HOME: '/home/of/agent' });
  const env = environmentOf({ ...notRunning(), pids: [agent] });
  expect(env.HOME).toBe('/home/of/agent');
  await start(':', env);
  expect((await markedProcesses(task)).map(({ pid }) => pid)).toEqual([agent]);
});
