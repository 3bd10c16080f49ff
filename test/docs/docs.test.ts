import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { quote, join as shellJoin } from 'shlex';
import { expect, onTestFinished, test } from 'vitest';
import { CS, newWorld, ROOT } from '../support/index.js';
import { Sshd } from '../support/sshd.mjs';
import { standInAgents } from '../support/stand-ins.js';
import { blocksOf, follow, runScript, TURNS, tokensOf, withNpmProject } from './examples.js';

const pagesIn = (dir) => readdirSync(join(ROOT, dir)).flatMap((name) => (name.endsWith('.md') ? `${dir}/${name}` : []));
const guide = ['README.md', ...pagesIn('docs')];
const others = [
  'CHANGELOG.md',
  'templates/skill/SKILL.md',
  ...pagesIn('docs/reference'),
  ...pagesIn('docs/development'),
];
const pages = [...guide, ...others];

const addProgram = (world, name, script) => dirname(world.file(`bin/${name}`, `#!/bin/sh\n${script}\n`, 0o755));

function worldWithStandIns() {
  const world = withNpmProject(newWorld());
  // A stand-in has no sandbox, so it needs neither.
  for (const name of ['bwrap', 'socat']) addProgram(world, name, 'true');
  // Starting npm would take most of a run's time. The tests on the real claude use the real one.
  addProgram(world, 'npm', 'test "$*" = ci || test "$*" = test');
  const bin = addProgram(world, 'cs', `exec ${quote(process.execPath)} ${quote(CS)} "$@"`);
  const agents = standInAgents(world, '--script', world.file('turns.json', JSON.stringify(TURNS)));
  world.env.PATH = [bin, agents, world.env.PATH].join(':');
  return world;
}

/** Makes `box` a host that the world's `ssh` reaches, on a real sshd, with a clone of the project. */
async function addBox(world) {
  const box = worldWithStandIns();
  await execa('git', ['clone', '--quiet', world.work, join(box.home, 'src/shop')]);
  const sshd = await Sshd.start(box);
  onTestFinished(() => sshd.stop());
  const { stdout: ssh } = await execa('sh', ['-c', 'command -v ssh']);
  addProgram(world, 'ssh', `exec ${shellJoin([ssh, ...sshd.args()])} "$@"`);
}

test('the guide has at most 10,000 words', async () => {
  const { stdout } = await execa('wc', ['-w'], {
    input: guide.map((page) => readFileSync(join(ROOT, page), 'utf8')).join(''),
  });
  expect(Number(stdout)).toBeLessThanOrEqual(10_000);
});

test.for(guide.filter((page) => blocksOf(page).length > 0))('every example of %s works', async (page) => {
  const world = worldWithStandIns();
  if (page === 'docs/other-machines.md') await addBox(world);
  await follow(page, world);
});

/** Outside the guide, blocks marked `sh` run unattended, as one script. */
const scriptOf = (page) =>
  blocksOf(page)
    .flatMap(({ lang, text }) => (lang === 'sh' ? text : []))
    .join('\n');

/** Their examples need `gh` and a remote, or a node with a clone. test/nodes/runs.test.ts has those. */
const NEED_MORE = ['docs/reference/github-recipes.md', 'docs/reference/runs-on-a-node.md'];

test.for(others.filter((page) => scriptOf(page) && !NEED_MORE.includes(page)))(
  'the shell examples of %s run',
  async (page) => {
    const { exitCode, all } = await runScript(scriptOf(page), worldWithStandIns());
    expect(exitCode, all).toBe(0);
  },
);

test.for(pages)('the links of %s lead somewhere', (page) => {
  const anchorOf = ({ text }) =>
    text
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-');
  const broken = ['link', 'image']
    .flatMap((type) => tokensOf(join(ROOT, page), type))
    .map(({ href }) => href)
    .filter((href) => {
      const [path, anchor] = href.split('#');
      const file = path ? join(ROOT, dirname(page), path) : join(ROOT, page);
      if (/^\w+:/.test(href)) return false;
      return !existsSync(file) || (anchor && !tokensOf(file, 'heading').map(anchorOf).includes(anchor));
    });
  expect(broken).toEqual([]);
});

test('the command reference is what --help prints; `npm run docs` writes it', async () => {
  const { stdout } = await execa(process.execPath, [join(ROOT, 'scripts/reference.mjs')]);
  expect(`${stdout}\n`).toBe(readFileSync(join(ROOT, 'docs/reference/commands.md'), 'utf8'));
});
