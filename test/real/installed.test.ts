import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { marked } from 'marked';
import { expect, onTestFinished, test } from 'vitest';
import { ROOT } from '../support/index.js';
import { ALL_AGENTS, labWorld } from '../support/lab.mjs';
import { packBuilt } from '../support/package.mjs';

const example = marked.lexer(readFileSync(join(ROOT, 'README.md'), 'utf8')).find(({ lang }) => lang === 'sh').text;

test("from an installed package, the README's example runs on each real agent, and then a turn with a subagent", async () => {
  const world = labWorld();
  onTestFinished(() => world.destroy());
  const prefix = join(world.root, 'prefix');
  await execa('npm', ['install', '--global', '--offline', '--prefix', prefix, await packBuilt(world)]);
  const options = { env: { ...world.env, PATH: `${prefix}/bin:${world.env.PATH}` }, extendEnv: false, cwd: world.work };
  const sh = async (script) => (await execa('sh', ['-ec', script], options)).stdout;

  for (const agent of ALL_AGENTS) {
    await sh(example.replace('claude', agent));
    const reply = await sh("cs ask @@Worker 'which tests fail? [[subagent 1000]]'");
    expect(reply).toBe(agent === 'codex' ? 'Started a helper.' : 'Final report.');
    const { turns } = JSON.parse(await sh('cs history @@Worker --json; cs terminal close -t @@Worker >&2'));
    expect(turns.map(({ prompt, outcome }) => `${outcome}: ${prompt}`)).toEqual(
      ['read tasks/next.md', 'then run the tests', 'which tests fail? [[subagent 1000]]'].map(
        (text) => `answered: [from tester] ${text}`,
      ),
    );
  }
});
