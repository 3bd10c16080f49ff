import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect } from 'vitest';
import { ROOT } from './index.js';
import { standInAgents } from './stand-ins.js';

const EXAMPLE = `
  cs t n --tab-name=@@Worker --command claude
  cs t w --tab-name=@@Worker --submit claude 'read tasks/next.md'
  cs poke @@Worker 'then run the tests'
  cs t wait -t @@Worker
  cs-tmux t l
  cs t scrollback --tab-name=@@Worker
  cs daemon stop`;

/** As it would be cloned. Packing the checkout itself would rebuild it under the other tests. */
export async function freshCopy(world) {
  const copy = join(world.root, 'copy');
  const unversioned = ['.git', '.cache', 'dist', 'node_modules'].map((name) => join(ROOT, name));
  cpSync(ROOT, copy, { recursive: true, filter: (path) => !unversioned.includes(path) });
  await execa(
    'sh',
    ['-ec', 'git init -q; git add -A; git -c user.name=t -c user.email=t@example.com commit -qm copy'],
    { cwd: copy },
  );
  return copy;
}

const prefixOf = (world) => join(world.root, 'prefix');

/** Runs the README's command in `cwd`, with `source` in place of its dot. */
export function installAsTheReadmeSays(world, source, cwd, PATH = process.env.PATH) {
  const [, flags] = readFileSync(join(ROOT, 'README.md'), 'utf8').match(/^\$ npm install (.*) \.$/m);
  const quietly = ['--prefix', prefixOf(world), '--prefer-offline', '--no-audit', '--no-fund'];
  // An enclosing `npm run` passes its own settings down.
  const inherited = Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cache)$)/.test(name));
  const env = { ...Object.fromEntries(inherited), PATH };
  return execa('npm', ['install', ...flags.split(' '), source, ...quietly], { cwd, env, extendEnv: false });
}

export async function expectTheFirstExampleToRun(world) {
  const env = { ...world.env, PATH: [join(prefixOf(world), 'bin'), standInAgents(world), world.env.PATH].join(':') };
  const { stdout } = await execa('sh', ['-ec', EXAMPLE], { env, extendEnv: false, cwd: world.work });
  expect(stdout).toMatch(/@@Worker +standin +idle.*Reply 2\./s);
  expect(world.prompts('claude')).toEqual(['read tasks/next.md', '[from tester] then run the tests ']);

  const notices = readFileSync(join(prefixOf(world), 'lib/node_modules/cs-tmux/dist/THIRD-PARTY-NOTICES.txt'), 'utf8');
  for (const name of ['commander', 'ink', 'yoga-layout', 'node-sqlite3-wasm', '@modelcontextprotocol/sdk'])
    expect(notices).toMatch(new RegExp(`^${name} \\d.*\\n=+\\n[^=]*Copyright`, 'm'));
}
