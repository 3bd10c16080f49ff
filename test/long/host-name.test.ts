import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { CS, newWorld } from '../support/index.js';
import { releasedCs } from '../support/released.mjs';

const UNSHARE = ['--map-root-user', '--uts', '--mount'];
const canImitate =
  existsSync('/etc/machine-id') && !(await execa('unshare', [...UNSHARE, 'true'], { reject: false })).failed;

/** Runs `cs`, and any daemon that it starts, under this host name and machine id. */
function machine(world, name, id, env = {}) {
  const script = 'hostname "$0" && mount --bind "$1" /etc/machine-id && shift && exec "$@"';
  const before = [...UNSHARE, 'sh', '-c', script, name, world.file(`id-${id}`, id), process.execPath];
  const options = { env: { ...world.env, ...env }, extendEnv: false, cwd: world.work };
  return async (...args) =>
    JSON.parse((await execa('unshare', [...before, world.program, ...args, '--json'], options)).stdout);
}

const names = ({ tabs }) => tabs.map(({ name }) => name);

async function leaveATabWithAMessage(world, cs) {
  const { pane } = await cs('t', 'new', '-t', 'A', '--command', world.standinCommand('A'));
  await world.tmux('copy-mode', '-t', pane);
  await cs('poke', 'A', 'waiting');
  await cs('daemon', 'stop');
}

describe.runIf(canImitate)('a host that changes its name', () => {
  test('keeps what the release stored, which another machine that shares the home never sees', async () => {
    const world = Object.assign(newWorld(), { program: await releasedCs() });
    await leaveATabWithAMessage(world, machine(world, 'at-home', 'one'));
    world.program = CS;
    const atWork = machine(world, 'dhcp-17.example.org', 'one');
    expect((await atWork('queue', 'list')).messages).toMatchObject([{ tab: 'A', text: 'waiting' }]);
    await world.killServer();
    await atWork('daemon', 'stop');

    for (const other of [machine(world, 'desk', 'two'), machine(world, 'at-home', 'three')]) {
      expect(names(await other('restore', '--list'))).toEqual([]);
      await other('daemon', 'stop');
    }
    const inCafe = machine(world, 'desk', 'one');
    expect(names(await inCafe('restore'))).toEqual(['A']);
    await inCafe('t', 'wait', '-t', 'A');
    expect(world.prompts('A')).toEqual(['[from tester] waiting ']);
  });

  test('is known by its hardware id, where `ioreg` gives one as on a Mac', async () => {
    const world = newWorld();
    const ioreg = world.file('mac/ioreg', '#!/bin/sh\necho "  \\"IOPlatformUUID\\" = \\"$UUID\\""\n', 0o755);
    const mac = (name, UUID) => machine(world, name, '', { UUID, PATH: `${dirname(ioreg)}:${world.env.PATH}` });
    await leaveATabWithAMessage(world, mac('first', 'AB-12'));
    await world.killServer();
    for (const [cs, lost] of [
      [mac('other', 'CD-34'), []],
      [mac('second', 'AB-12'), ['A']],
    ]) {
      expect(names(await cs('restore', '--list'))).toEqual(lost);
      await cs('daemon', 'stop');
    }
  });
});
