import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { marked } from 'marked';
import { expect, onTestFinished, test } from 'vitest';
import { ROOT, until } from '../support/index.js';
import { ALL_AGENTS, labWorld, playModel } from '../support/lab.mjs';
import { installBuilt } from '../support/package.mjs';
import { withCheckout } from '../teams/support.js';

const examplesOf = (page) =>
  marked.lexer(readFileSync(join(ROOT, page), 'utf8')).flatMap(({ lang, text }) => (lang === 'sh' ? text : []));

/** Returns what runs a script with the installed package on its PATH. */
async function installedIn(world) {
  onTestFinished(() => world.destroy());
  const prefix = await installBuilt(world);
  const env = { ...world.env, PATH: `${prefix}/bin:${world.env.PATH}` };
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

test("from an installed package, the README's night runs on the real claude, and its morning merges it", async () => {
  const world = labWorld();
  world.work = join(world.work, 'readme');
  world.file(join(world.work, '.keep'), '');
  const sh = await installedIn(withCheckout(world));
  onTestFinished(playModel('tests for the lexer', ['[[do echo fine >lexer.test]]']));
  onTestFinished(playModel('tests for the parser', ['[[do echo fine >parser.test]]']));
  const night = sh(examplesOf('README.md')[1]);
  await answerYes(world, night);
  expect(await night).toMatch(/2 of 2 succeeded[\s\S]*night-1 .* ready[\s\S]*night-2 .* ready/);
  await sh('cs branch merge --all');
  expect(['lexer', 'parser'].map((name) => readFileSync(join(world.work, `${name}.test`), 'utf8'))).toEqual([
    'fine\n',
    'fine\n',
  ]);
});

test("from an installed package, the README's example runs on each real agent, and then a turn with a subagent", async () => {
  const sh = await installedIn(labWorld());
  for (const agent of ALL_AGENTS) {
    expect(await sh(examplesOf('README.md')[0].replaceAll('claude', agent))).toMatch(
      new RegExp(`^${agent}\nReply \\d+\\.$`),
    );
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

test('the tutorial runs on the real claude, in a folder that it does not trust yet', async () => {
  const world = labWorld();
  world.work = join(world.root, 'project');
  world.file('project/.keep', '');
  const sh = await installedIn(withCheckout(world));
  for (const task of ['Fix any typos', 'Add a test for one', 'Remove unused imports'])
    onTestFinished(playModel(task, [`[[do echo done >'${task}']]`]));
  const followed = sh(examplesOf('docs/tutorial.md').join('\n'));
  const asked = await answerYes(world, followed);
  expect(asked.filter((text) => /trust/i.test(text))).toHaveLength(1);
  expect(await followed).toMatch(/^claude\nReply \d+\.\n[\s\S]*3 of 3 succeeded[\s\S]*0 failed, 0 left, 7 answered/);
  expect([await sh('cs ls'), await sh('cs branch list')]).toEqual(['', '']);
});
