import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { CS, expectRefusal, newWorld, until } from '../support/index.js';
import { releasedCs } from '../support/released.mjs';
import { stopProcess } from '../support/stopped.js';

async function daemonsOf(world) {
  const { stdout } = await execa('ps', ['-A', '-ww', '-o', 'args=']);
  return stdout
    .split('\n')
    .filter((line) => line.endsWith(`daemon.mjs ${world.socket}`) && !line.startsWith('/bin/sh'));
}

/** A shell with a write held for it, which adds a line to a file each time that it runs. */
async function holdingAWrite(program = CS) {
  const world = Object.assign(newWorld(), { program });
  const { pane } = await world.open('sh');
  await world.untilTab('sh', { state: 'idle' });
  await world.tmux('copy-mode', '-t', pane);
  const runs = world.file('runs', '');
  await world.cs('t', 'w', '-t', 'sh', `echo ran >> ${runs}\n`);
  world.program = CS;
  const release = () => world.tmux('copy-mode', '-q', '-t', pane);
  async function expectOneRun() {
    await world.cs('t', 'wait', '-t', 'sh');
    expect(await world.cs('t', 'exec', '-t', 'sh', `cat ${runs}`)).toBe('ran');
    await until(async () => (await daemonsOf(world)).length === 1);
  }
  const removeSocket = () => rmSync(`${world.socket}.cs`, { recursive: true });
  return { world, pid: (await world.daemon()).pid, runs, release, expectOneRun, removeSocket };
}

test.for([
  ['this cs', async () => CS],
  ['the release', releasedCs],
])('when the socket folder of %s is removed, its successor waits for it to leave', async ([, program]) => {
  const { world, pid, release, expectOneRun, removeSocket } = await holdingAWrite(await program());
  removeSocket();
  const elsewhere = { TMPDIR: world.home, XDG_RUNTIME_DIR: world.work };
  const lists = await Promise.all([{}, elsewhere].map((env) => world.run(['t', 'list'], { env })));
  expect(lists.map(({ stdout }) => stdout)).toEqual(Array(2).fill(expect.stringContaining('copy-mode')));
  expect((await execa('ps', ['-o', 'args=', '-p', `${pid}`], { reject: false })).stdout).not.toContain('daemon.mjs');
  await release();
  await expectOneRun();
});

test('with no command to start one, the queue still goes on', async () => {
  const { world, runs, release, expectOneRun, removeSocket } = await holdingAWrite();
  removeSocket();
  await until(() => existsSync(`${world.socket}.cs/daemon.sock`));
  await release();
  await until(() => readFileSync(runs, 'utf8'));
  await expectOneRun();
});

test('a stopped daemon that has lost its socket keeps the state folder, and is named', async () => {
  const { world, pid, release, expectOneRun, removeSocket } = await holdingAWrite();
  stopProcess(pid);
  removeSocket();
  expectRefusal(await world.run(['t', 'list']), 1, new RegExp(`pid ${pid}.* is stopped; .cs daemon stop`));
  expect((await world.run(['doctor'])).stdout).toMatch(new RegExp(`^fail +daemon .*pid ${pid}.* is stopped`, 'm'));
  expect(await world.json('daemon', 'stop')).toEqual({ stopped: true, pid });
  await release();
  await expectOneRun();
});

test('a deleted state folder is the cause that everyone is given, and the remedy works', async () => {
  const world = newWorld();
  const { pane } = await world.standin('A');
  await world.tmux('copy-mode', '-t', pane);
  const waiting = world.run(['poke', 'A', '--wait', 'lost']);
  await world.untilTab('A', { queue_depth: 1 });
  const { state_dir } = await world.daemon();
  rmSync(join(state_dir, '..'), { recursive: true });

  const cause = /the state folder .* was deleted.*cs daemon stop/;
  expect(await waiting).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(cause) });
  expectRefusal(await world.run(['t', 'new']), 1, cause);
  expect(await world.run(['doctor'])).toMatchObject({ exitCode: 1, stdout: expect.stringMatching(cause) });
  await world.tmux('copy-mode', '-q', '-t', pane);
  await world.cs('daemon', 'stop');
  await world.cs('t', 'adopt', pane, '-t', 'A');
  expect(await world.cs('ask', 'A', '[[say Back.]]')).toBe('Back.');
  expect(world.prompts('A')).toHaveLength(1);
});
