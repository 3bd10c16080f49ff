import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { marked } from 'marked';
import { quote } from 'shlex';
import { expect, test } from 'vitest';
import { CS, newWorld, ROOT } from '../support/index.js';
import { standInAgents } from '../support/stand-ins.js';
import { withCheckout } from '../teams/support.js';

const docs = readdirSync(join(ROOT, 'docs')).filter((name) => name.endsWith('.md'));
const pages = ['README.md', 'templates/skill/SKILL.md', ...docs.map((name) => `docs/${name}`)];

function tokensOf(file, type) {
  const found = [];
  marked.walkTokens(
    marked.lexer(readFileSync(file, 'utf8')),
    (token) => void (token.type === type && found.push(token)),
  );
  return found;
}

/** Blocks marked `sh` run unattended. Those marked `console` need a person, or another machine. */
const scriptOf = (page) =>
  tokensOf(join(ROOT, page), 'code')
    .flatMap(({ lang, text }) => (lang === 'sh' ? text : []))
    .join('\n');

test.for(pages.filter(scriptOf))('the shell examples of %s run', async (page) => {
  const world = withCheckout(newWorld());
  const bin = dirname(world.file('bin/cs', `#!/bin/sh\nexec ${quote(process.execPath)} ${quote(CS)} "$@"\n`, 0o755));
  const env = { ...world.env, PATH: [bin, standInAgents(world), world.env.PATH].join(':') };
  const options = {
    env,
    extendEnv: false,
    cwd: world.work,
    reject: false,
    all: true,
    stdin: 'ignore',
    timeout: 150_000,
  };
  const { exitCode, all } = await execa('bash', ['-exo', 'pipefail', '-c', scriptOf(page)], options);
  expect(exitCode, all).toBe(0);
});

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
