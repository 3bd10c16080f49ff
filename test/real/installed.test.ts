import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { blocksOf, follow, TURNS, withNpmProject } from '../docs/examples.js';
import { expectNothingLeft } from '../runs/support.js';
import { until } from '../support/index.js';
import { ALL_AGENTS, labWorld, playModel } from '../support/lab.mjs';
import { installBuilt } from '../support/package.mjs';
import { inMain } from '../tasks/support.js';

/** No agent trusts it yet. */
function newProject() {
  const world = labWorld();
  world.work = join(world.root, 'project');
  world.file('project/.keep', '');
  return withNpmProject(world);
}

/** Puts the installed package on the world's PATH, and returns what runs a script there. */
async function installedIn(world) {
  onTestFinished(() => world.destroy());
  const prefix = await installBuilt(world);
  const { env } = world;
  env.PATH = `${prefix}/bin:${env.PATH}`;
  world.program = join(prefix, 'bin/cs');
  return async (script) =>
    (await execa('sh', ['-ec', script], { env, extendEnv: false, cwd: world.work, stdin: 'ignore' })).stdout;
}

/** Answers every dialog until `script` has ended, and returns what they asked. */
async function answerYes(world, script) {
  const asked = [];
  let isOver = false;
  const end = () => {
    isOver = true;
  };
  script.then(end, end);
  await until(
    async () => {
      for (const { id, options, text } of await world.json('dialog', 'list')) {
        await world.cs('dialog', 'answer', id, `${options.findIndex((label) => label.startsWith('Yes')) + 1}`);
        asked.push(text);
      }
      return isOver;
    },
    'the script to end',
    300_000,
  );
  return asked;
}

test("from an installed package, the README's night runs on the real claude with no dialog, and its morning merges it", async () => {
  const world = newProject();
  const sh = await installedIn(world);
  for (const task of ['Test the lexer', 'Test the parser']) onTestFinished(playModel(task, [TURNS[task]]));
  onTestFinished(playModel('Add the store', [TURNS['Add the store'], TURNS['Use SQLite']]));

  // The README's first step.
  const firstStart = sh('cs new claude -t once; cs ask once hello; cs terminal close once');
  expect(await answerYes(world, firstStart)).toEqual([expect.stringMatching(/trust/i)]);
  await firstStart;

  const followed = follow('README.md', world);
  expect(await answerYes(world, followed)).toEqual([]);
  expect(await followed).toMatch(/^claude\nReply \d+\.$[\s\S]*Run todo: 3 landed/m);
  expect(inMain(world, 'log', '--format=%s', '-3').split('\n').sort()).toEqual([
    'Add the store',
    'Test the lexer',
    'Test the parser',
  ]);
  expect(readFileSync(join(world.work, 'src/store.js'), 'utf8')).toBe('// SQLite\n');
  await world.cs('terminal', 'close', 'claude');
  await expectNothingLeft(world);
  expect(await world.cs('branch', 'list')).toBe('');
});

test("from an installed package, the README's example runs on each real agent, and then a turn with a subagent", async () => {
  const sh = await installedIn(labWorld());
  const { text: example } = blocksOf('README.md').find(({ text }) => text.startsWith('cs new claude'));
  for (const agent of ALL_AGENTS) {
    expect(await sh(example.replaceAll('claude', agent))).toMatch(new RegExp(`^${agent}\nReply \\d+\\.$`));
    const reply = await sh(`cs ask ${agent} 'which tests fail? [[subagent 1000]]'`);
    expect(reply).toBe(agent === 'codex' ? 'Started a helper.' : 'Final report.');
    const { turns } = JSON.parse(await sh(`cs history ${agent} --json; cs terminal close ${agent} >&2`));
    expect(turns.map(({ prompt, outcome }) => `${outcome}: ${prompt}`)).toEqual(
      ['what does this repo do?', 'which tests fail? [[subagent 1000]]'].map(
        (text) => `answered: [from tester] ${text}`,
      ),
    );
  }
});

test('the page on asking runs on the real claude, in a folder that it does not trust yet', async () => {
  const world = newProject();
  const sh = await installedIn(world);
  const followed = follow('docs/asking.md', world);
  expect(await answerYes(world, followed)).toEqual([expect.stringMatching(/trust/i)]);
  expect(await followed).toMatch(/^helper\n[\s\S]*^Reply \d+\.\n[\s\S]*0 failed, 1 left, 7 answered/m);
  expect(await sh('cs ls')).toBe('');
});
