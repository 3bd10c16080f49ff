import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { expectRefusal, newWorld, until } from '../support/index.js';
import { stopProcess } from '../support/stopped.js';

const PIDS = {
  daemon: async (world) => (await world.daemon()).pid,
  tmux: async (world) => Number(await world.tmux('display', '-p', '#{pid}')),
};

test.for(Object.keys(PIDS))('with the %s stopped, --timeout ends every wait and doctor names it', async (which) => {
  const world = newWorld();
  const [{ pane }] = await Promise.all([world.standin('held'), world.standin('A'), world.open('sh')]);
  await world.untilTab('sh', { state: 'idle' });
  await world.tmux('copy-mode', '-t', pane);
  const id = await world.cs('poke', 'held', 'waits');
  const pid = await PIDS[which](world);
  const resume = stopProcess(pid);

  const commands = [
    ['ask', 'A', '--json', 'given up'],
    ['t', 'write', '-t', 'held', '--wait', 'x'],
    ['t', 'exec', '-t', 'sh', 'touch ran'],
    ['t', 'wait', '-t', 'held'],
    ['queue', 'wait', id],
    ['t', 'log', '-t', 'sh', '--follow'],
    ['t', 'survey', '-t', 'sh', '--park', '--option', 'Yes', 'Well?'],
    ['events'],
  ];
  const [doctor, status, ...waits] = await Promise.all([
    world.run(['doctor']),
    world.run(['daemon', 'status']),
    ...commands.map((args) => world.run([...args, '--timeout', '1s'])),
  ]);
  expect(waits.map(({ exitCode, stderr }) => [exitCode, stderr])).toEqual(
    commands.map(() => [124, expect.stringContaining('timed out after 1 s')]),
  );
  expect(JSON.parse(waits[0].stdout).error.kind).toBe('timeout');
  expect(doctor.exitCode).toBe(1);
  expect(doctor.stdout).toMatch(new RegExp(`^fail +${which} .* is stopped; .kill -CONT \\d+`, 'm'));
  expect(doctor.stdout).toContain(`kill -CONT ${pid}`);
  if (which === 'daemon') expectRefusal(status, 124, new RegExp(`pid ${pid}.* is stopped`));
  else expect(status.exitCode).toBe(0);

  // What was given up is not done behind its sender's back.
  resume();
  expect(await world.cs('ask', 'A', '[[say Back.]]')).toBe('Back.');
  await world.cs('t', 'exec', '-t', 'sh', 'true');
  expect([world.prompts('A').length, existsSync(join(world.work, 'ran'))]).toEqual([1, false]);
});

test('input that never ends does not outlast --timeout', async () => {
  const result = await newWorld().run(['ask', 'A', '-', '--timeout', '0.1'], { stdin: 'pipe' });
  expectRefusal(result, 124, /standard input has not ended, so nothing was sent/);
});

test('`daemon stop` ends a daemon that is stuck, and its supervisor starts no other', async () => {
  const world = newWorld();
  const spin = world.file('spin.cjs', "process.on('SIGUSR2', () => { for (;;); });");
  await world.run(['t', 'list'], { env: { NODE_OPTIONS: `--require ${spin}` } });
  const { pid } = await world.daemon();
  process.kill(pid, 'SIGUSR2');
  const [status, stop] = await Promise.all([world.run(['daemon', 'status']), world.json('daemon', 'stop')]);
  expectRefusal(status, 124, /does not answer.*cs daemon stop/);
  expect(stop).toEqual({ stopped: true, pid });
  await until(async () => !(await execa('ps', ['-A', '-ww', '-o', 'args='])).stdout.includes(`.mjs ${world.socket}`));
});
