import { expect, onTestFinished, test } from 'vitest';
import { expectNothingLeft, statesOf } from '../runs/support.js';
import { NINE, playModel } from '../support/lab.mjs';
import { filesOn } from '../tasks/support.js';
import { expectRefusal, labProject, PREFLIGHT, runInLab, SANDBOXED, trust, writes } from './run-support.js';

test.for(NINE)('%s does a run under all, and under own unless it would ask', async (agent) => {
  const world = await trust(labProject(), agent);
  onTestFinished(
    playModel(`${PREFLIGHT} Run the shell command \`touch cs-preflight-${agent}\``, [
      `[[do touch cs-preflight-${agent}]] [[say OK]]`,
    ]),
  );
  if (!SANDBOXED.includes(agent)) await expectRefusal(world, /has no sandbox .*--permissions own/, '--agent', agent);
  // As the lab sets them up, the others ask before they run a command.
  if (['codex', 'pi'].includes(agent)) {
    expect(statesOf(await runInLab(world, [writes('own')], '--agent', agent, '--permissions', 'own'))).toEqual({
      own: 'landed',
    });
  } else
    await expectRefusal(
      world,
      /asks before it writes .*change --permissions/,
      '--agent',
      agent,
      '--permissions',
      'own',
    );
  const run = await runInLab(world, [writes('all')], '--agent', agent, '--permissions', 'all', '--name', 'all');
  expect([statesOf(run), filesOn(world, 'cs/all')], run.stderr).toEqual([{ all: 'landed' }, ['all', 'check']]);
  await expectNothingLeft(world);
});
