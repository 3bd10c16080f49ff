import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'vitest';
import { signalProcess } from '../../src/base/system/processes.js';
import { labWorld, newMark, turnsWith, UNASKING_COMMANDS } from '../support/lab.mjs';
import { stopProcess } from '../support/stopped.js';
import { until } from '../support/world.mjs';

const ENDINGS = {
  'the server is lost': (world) => world.killServer(),
  'the agent is killed': (_, pids) => {
    for (const pid of pids) signalProcess(pid, 'SIGKILL');
  },
};

const CASES = Object.keys(UNASKING_COMMANDS).flatMap((agent) => Object.keys(ENDINGS).map((ending) => [agent, ending]));

test.for(CASES)(
  '%s carries on with the first turn of a fresh conversation when %s',
  async ([agent, ending], context) => {
    const world = labWorld();
    context.onTestFinished(() => world.destroy());
    await world.open('A', '--restart', '--command', UNASKING_COMMANDS[agent]);
    await world.cs('ask', 'A', 'hello');
    const pids = await world.pidsOf('A');
    const daemon = (await world.daemon()).pid;
    const mark = newMark();
    const id = await world.cs('poke', 'A', '--fresh', '--persist', `${mark} [[do touch ${mark}; sleep 20]]`);

    // The daemon is kept from learning the new conversation's id.
    await until(() => turnsWith(mark).length > 0, 'the turn to begin', 60_000, 5);
    const resume = stopProcess(daemon);
    await until(() => existsSync(join(world.work, mark)), 'the work to begin');
    await ENDINGS[ending](world, pids);
    resume();
    await world.cs('restore');

    await world.run(['queue', 'wait', id, '--reply']);
    context.expect(await world.json('queue', 'show', id)).toMatchObject({ state: 'answered', turns: 2 });
    context.expect(turnsWith(mark)).toHaveLength(1);
  },
);
