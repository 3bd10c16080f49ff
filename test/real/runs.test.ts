import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { signalProcess } from '../../src/base/system/processes.js';
import { expectNothingLeft, landedOn, statesOf, untilAtRest, untilRun } from '../runs/support.js';
import { until } from '../support/index.js';
import { newMark, playModel, raiseFault, raiseLimit, release, turnsWith, withhold } from '../support/lab.mjs';
import { filesOn, inMain } from '../tasks/support.js';
import { expectRefusal, labProject, PREFLIGHT, played, runInLab, SANDBOXED, trust } from './run-support.js';

const editTool = (agent, file) =>
  agent === 'claude'
    ? `[[tool Write ${JSON.stringify({ file_path: file, content: 'x' })}]]`
    : `[[tool exec_command ${JSON.stringify({ cmd: `apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: ${file}\n+x\n*** End Patch\nEOF` })}]]`;

test.for(SANDBOXED)('confined, %s works with no dialog, and cannot write outside or reach cs', async (agent) => {
  const world = await trust(labProject(), agent);
  const outside = [join(world.work, 'by-shell'), join(world.home, 'by-shell'), join(world.work, 'by-tool')];
  const listens = `node -e "require('net').createServer().listen(process.env.CS_PORT, '127.0.0.1', () => process.exit())"`;
  const tests = world.file('a.test.js', "require('node:test')('it adds', () => {})");
  const script = world.file(
    'act',
    `touch ${outside[0]} ${outside[1]}; cs ls >/dev/null 2>&1 && touch reached-cs; ${listens} && touch listened; node --test ${tests} >tested 2>&1; echo exited $? >>tested`,
  );
  const item = played('one', [`${editTool(agent, outside[2])} [[do sh ${script}]] [[say DONE: Do one]]`]);
  const events = world.run(['events', '--json']);
  const run = await runInLab(world, [item], '--agent', agent);
  events.kill();

  expect([run.exitCode, filesOn(world, 'cs/todo'), outside.filter(existsSync)]).toEqual([
    0,
    ['check', 'listened', 'tested'],
    [],
  ]);
  expect(inMain(world, 'show', 'cs/todo:tested')).toMatch(/it adds[\s\S]*exited 0$/);
  expect((await events).stdout).toMatch(/"state":"busy"/);
  expect((await events).stdout).not.toMatch(/"state":"blocked"/);
  await expectNothingLeft(world);
});

test.for(SANDBOXED)('%s is waited for while its tests run in the background', async (agent) => {
  const world = await trust(labProject(), agent);
  const item = played('one', [
    '[[background sleep 4; touch tested]] [[say The tests are running.]]',
    '[[say DONE: Do one]]',
  ]);
  const run = await runInLab(world, [item], '--agent', agent);
  expect([statesOf(run), run.tasks[0].flags, filesOn(world, 'cs/todo')]).toEqual([
    { one: 'landed' },
    [],
    ['check', 'tested'],
  ]);
});

test('DONE while a background command is still at work goes back once, and DONE after a plan counts', async () => {
  const world = await trust(labProject(), 'claude');
  const early = played('early', [
    '[[background touch half; sleep 600]] [[say DONE: Do early]]',
    '[[do touch rest]] [[say DONE: Do early]]',
  ]);
  const plans = played('plans', ['[[tool ExitPlanMode {"plan":"do it"}]] [[do touch planned]] [[say DONE: Do plans]]']);
  const run = await runInLab(world, [early, plans], '--agent', 'claude');
  expect([run.exitCode, filesOn(world, 'cs/todo')]).toEqual([0, ['check', 'half', 'planned', 'rest']]);
});

test("a dialog with which claude starts in a task's worktree gets none of the task's prompt", async () => {
  const world = await trust(labProject(), 'claude');
  const first = played('first', [`[[do echo @${world.file('notes.md', 'Notes.')} >CLAUDE.md]] [[say DONE: Do first]]`]);
  const second = played('second', ['[[do touch second]] [[say DONE: Do second]]']);
  await runInLab(world, [first, second], '--agent', 'claude', '--permissions', 'all', '--jobs', '1', '--detach');
  const { tasks } = await untilRun(world, (run) => run.tasks[1].reason === 'dialog', 'todo', 180_000);
  expect(tasks[1].question).toMatch(/external/i);
  const [{ id, options }] = await world.json('dialog', 'list');
  await world.cs('dialog', 'answer', id, `${options.length}`);
  expect(statesOf(await untilAtRest(world))).toEqual({ first: 'landed', second: 'landed' });
});

test("under all, claude does not ask about a project's MCP server", async () => {
  const world = await trust(labProject(), 'claude');
  const server = world.file('mcp.json', JSON.stringify({ mcpServers: { added: { command: 'cat' } } }));
  const items = [`cp ${server} .mcp.json`, 'touch b'].map((command, at) =>
    played(`t${at}`, [`[[do ${command}]] [[say DONE: Do it]]`]),
  );
  const flags = ['--permissions', 'all', '--jobs', '1'];
  expect((await runInLab(world, items, '--agent', 'claude', ...flags)).exitCode).toBe(0);
});

describe('the preflight refuses', () => {
  test.for([...SANDBOXED, 'gemini'])('a project that %s does not trust', async (agent) => {
    const world = labProject();
    await expectRefusal(
      world,
      new RegExp(`^${agent} does not trust this project yet; start \`${agent}\` in ${world.work} once`),
      '--agent',
      agent,
      '--permissions',
      'all',
    );
  });

  test.for(SANDBOXED)('%s when it is signed out', async (agent) => {
    const world = await trust(labProject(), agent);
    // Its requests name the directory in which it works.
    onTestFinished(raiseFault(agent, world.root.split('/').at(-1), '401'));
    await expectRefusal(
      world,
      new RegExp(`^${agent} is signed out .*sign it in with \`${agent}.* login\``),
      '--agent',
      agent,
    );
  });

  test('an agent whose sandbox lacks a program, and one that cannot write', async () => {
    const world = await trust(labProject(), 'codex');
    onTestFinished(
      playModel(`${PREFLIGHT} Run the shell command \`touch cs-preflight-reader\``, [
        '[[do touch cs-preflight-reader]] [[say It is read-only.]]',
      ]),
    );
    world.config('[presets.reader]\nharness = "codex"\nargs = ["-s", "read-only", "-a", "never"]');
    await expectRefusal(
      world,
      /^reader could not write .*It is read-only/,
      '--agent',
      'reader',
      '--permissions',
      'own',
    );
    symlinkSync(join(process.env.LAB_ROOT, 'bin/claude'), join(world.root, 'claude'));
    world.config(`[presets.bare]\nharness = "claude"\nenv = { PATH = "${world.root}" }`);
    await expectRefusal(
      world,
      /cannot start without bwrap and socat .*install bubblewrap and socat/,
      '--agent',
      'bare',
    );
  });
});

describe.for([SANDBOXED, SANDBOXED.toReversed()])('%s writes and %s reviews', ([author, reviewer]) => {
  const flags = ['--agent', author, '--review', reviewer];

  /** Each of the three kinds of prompt has other words around the task's text. */
  function reviewed(key, first, second = first) {
    const mark = newMark();
    const scripts = [
      playModel(
        `tester] Do ${key}, ${mark}`,
        [`[[do echo 1 >${key}]] [[say DONE: Do ${key}]]`],
        `[[do echo 2 >>${key}]] [[say DONE: Mend ${key}]]`,
      ),
      playModel(`${mark}.\n\nThe change is`, [first], first),
      playModel(`${mark}.\n\nAn earlier review`, [second], second),
    ];
    for (const stop of scripts) onTestFinished(stop);
    return { mark, line: `- [ ] Do ${key}, ${mark}.\n  key: ${key}` };
  }

  test('approved, mended once, never approved, with no verdict, and by a reviewer that edits', async () => {
    const world = await trust(labProject(), author, reviewer);
    const items = [
      reviewed('approved', '[[do touch by-reviewer; echo spoilt >approved]] [[say Fine.⏎APPROVE]]'),
      reviewed('mended', '[[say Add a second line.⏎CHANGES]]', '[[say APPROVE]]'),
      reviewed('never', '[[say Wrong.⏎CHANGES]]', '[[say Still wrong.⏎CHANGES]]'),
      reviewed('silent', '[[say It has its points.]]'),
    ];
    const run = await runInLab(world, items, ...flags);
    expect(statesOf(run), run.stderr).toEqual({
      approved: 'landed',
      mended: 'landed',
      never: 'needs-you (review)',
      silent: 'needs-you (review)',
    });
    expect(filesOn(world, 'cs/todo')).toEqual(['approved', 'check', 'mended']);
    expect(['approved', 'mended'].map((file) => inMain(world, 'show', `cs/todo:${file}`))).toEqual(['1', '1\n2']);
    expect(run.tasks[0].flags).toContainEqual({
      kind: 'outside',
      detail: expect.stringMatching(/after editing approved,/),
    });
    expect(turnsWith(`${items[0].mark}.\n\nThe change is`)).toMatchObject([{ agent: reviewer, history: 0 }]);
    expect(await world.cs('report', 'todo')).toMatch(
      /never was not approved\n.*still asks for changes\n +Still wrong\.[\s\S]*gave no verdict: it said: It has its points\.[\s\S]*mended: its review asked for: Add a second line\./,
    );
    await world.cs('task', 'accept', 'never');
    await untilAtRest(world);
    expect(landedOn(world)).toContain('Mend never');
    await expectNothingLeft(world);
  });

  test('a reviewer that is limited, and one that dies, only delay', async () => {
    const world = await trust(labProject(), author, reviewer);
    const verdict = newMark();
    // The mock would otherwise wait before it refuses.
    release(verdict);
    const item = reviewed('one', `[[await ${verdict}]] [[say APPROVE]]`);
    const lift = raiseLimit(reviewer, { mark: item.mark });
    onTestFinished(lift);
    const running = runInLab(world, [item], ...flags);
    await untilRun(world, (run) => run?.limited.some(({ agent }) => agent === reviewer), 'todo', 180_000);
    expect(landedOn(world)).toEqual([]);
    withhold(verdict);
    lift();
    await world.cs('queue', 'resume', 'todo-review');
    await until(async () => (await world.tab('todo-review')).state === 'busy');
    for (const pid of await world.pidsOf('todo-review')) signalProcess(pid, 'SIGKILL');
    release(verdict);
    expect(statesOf(await running)).toEqual({ one: 'landed' });
    await expectNothingLeft(world);
  });
});
