import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { newWorld, ROOT } from '../support/index.js';
import { standInAgents } from '../support/stand-ins.js';

const EXAMPLE = `
  cs t n --tab-name=@@Worker --command claude
  cs t w --tab-name=@@Worker --submit claude 'read tasks/next.md'
  cs poke @@Worker 'then run the tests'
  cs t wait -t @@Worker
  cs-tmux t l
  cs t scrollback --tab-name=@@Worker
  cs daemon stop`;

/** As it would be cloned. Packing the checkout itself would rebuild it under the other tests. */
async function freshCopy(world) {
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

const npm = (args, cwd) => execa('npm', [...args, '--prefer-offline', '--no-audit', '--no-fund'], { cwd });

const SOURCES = {
  'npm pack': async (copy) => join(copy, (await npm(['pack', '--silent'], copy)).stdout.split('\n').at(-1)),
  'a git URL': async (copy) => `git+file://${copy}`,
};

test.for(Object.keys(SOURCES))('installed from %s, the first example runs', { timeout: 600_000 }, async (source) => {
  const world = newWorld();
  const [copy, prefix] = [await freshCopy(world), join(world.root, 'prefix')];
  await npm(['install', '--global', '--prefix', prefix, await SOURCES[source](copy)], world.root);
  rmSync(copy, { recursive: true });

  const env = { ...world.env, PATH: [join(prefix, 'bin'), standInAgents(world), world.env.PATH].join(':') };
  const { stdout } = await execa('sh', ['-ec', EXAMPLE], { env, extendEnv: false, cwd: world.work });
  expect(stdout).toMatch(/@@Worker +standin +idle.*Reply 2\./s);
  expect(world.prompts('claude')).toEqual(['read tasks/next.md', '[from tester] then run the tests ']);
});
