import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { newWorld, until } from '../support/index.js';
import { agent, newTeam, outcomes, TEAM, teamFile } from '../teams/support.js';

test('a member with restart = true comes back when it dies, also once the file has been given that', async () => {
  const world = newWorld();
  const crew = (keys) => teamFile([agent(world, '@@A', { is_lead: true, restart: true }), agent(world, '@@B', keys)]);
  async function kill(name) {
    await world.cs('t', 'wait', '-t', name);
    const pid = await world.pidOf(name);
    process.kill(pid, 'SIGKILL');
    return () => until(async () => (await world.tab(name)).state === 'idle' && (await world.pidOf(name)) !== pid);
  }
  expect((await newTeam(world, crew())).exitCode).toBe(0);
  await kill('@@B');
  await world.untilTab('@@B', { state: 'exited' });
  await (await kill('@@A'))();
  expect(await world.cs('ask', '@@A', '[[say Back.]]')).toBe('Back.');

  writeFileSync(join(world.work, 'team/config.toml'), crew({ restart: true }));
  expect(outcomes(await world.json(...TEAM, 'load', 'team'))).toMatchObject({ '@@A': 'running', '@@B': 'started' });
  await (await kill('@@B'))();
  expect(await world.cs('ask', '@@B', '[[say Back.]]')).toBe('Back.');
});
