import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { item, listOf, project, runOf } from '../runs/support.js';
import { Terminal } from '../support/attached-client.mjs';
import { expectRefusal, newWorld, readJsonLines, until, World } from '../support/index.js';
import { withCheckout } from '../teams/support.js';

const AWKWARD = `it's "$(touch ran)" \`touch ran\` !x \\ *`;

const START = {
  bash: (file) => ['bash', '--rcfile', file],
  zsh: () => ['zsh'],
  fish: (file) => ['fish', '-C', `source ${file}`],
};

/** An interactive shell whose `cs` only notes its arguments. Returns a function that types a line and gives those. */
async function completingShell(world, shell) {
  const log = join(world.root, `${shell}.jsonl`);
  const noter = `require('fs').appendFileSync('${log}', JSON.stringify(process.argv.slice(2)) + '\\n');`;
  world.file(`${shell}/cs`, `#!${process.execPath}\n${noter}\n`, 0o755);
  const script = `${await world.cs('completion', shell)}\nexport PATH="${world.root}/${shell}:$PATH"\necho loaded\n`;
  const file = world.file(shell === 'zsh' ? 'home/.zshrc' : `rc.${shell}`, script);
  const terminal = await Terminal.open(world, START[shell](file), { columns: 120 });
  onTestFinished(() => terminal.close());
  await terminal.shows(/loaded[\s\S]*[$#%>]\s*$/);
  return async (keys) => {
    const count = readJsonLines(log).length;
    await terminal.type(`${keys}\r`);
    const ran = async () => readJsonLines(log)[count] ?? Promise.reject(new Error(await terminal.screen()));
    const args = await until(ran, `${shell} to run ${keys}`);
    await terminal.shows(/[$#%>]\s*$/);
    return args;
  };
}

describe('with tabs', () => {
  let world;
  beforeAll(async () => {
    world = new World();
    world.config('[presets.reviewer]\nharness = "claude"\n');
    world.file('work/crew.toml', '');
    for (const dir of ['work/teams', 'other']) mkdirSync(join(world.root, dir));
    const open = (name, ...flags) => world.open(name, '--command', 'cat', ...flags);
    await Promise.all(['build box', 'a.b:c', '日本語', AWKWARD].map((name) => open(name)));
    await open('@@Worker', '-g', 'night shift');
    await open('elsewhere', '-C', '../other');
  });
  afterAll(() => world.destroy());

  test.each(['bash', 'zsh', 'fish'])('%s completes commands, flags and live names', async (shell) => {
    const complete = await completingShell(world, shell);
    const cases = [
      ['cs termi\ttea\tlo\t--scr\t', ['terminal', 'team', 'load', '--script']],
      ['cs poke @@W\thello', ['poke', '@@Worker', 'hello']],
      ['cs t w --tab-name=@@W\t--submit gem\t', ['t', 'w', '--tab-name=@@Worker', '--submit', 'gemini']],
      ['cs t close -g ni\t-t \t', ['t', 'close', '-g', 'night shift', '-t', '@@Worker']],
      ['cs explain build\\ b\t', ['explain', 'build box']],
      ["cs attach 'bui\t", ['attach', 'build box']],
      ['cs ask a.b:\t', ['ask', 'a.b:c']],
      ['cs ask 日\t', ['ask', '日本語']],
      ['cs ask it\t', ['ask', AWKWARD]],
      ['cs ask "it\t', ['ask', AWKWARD]],
      ['cs -C ../other ask el\t', ['-C', '../other', 'ask', 'elsewhere']],
      ['true && cs t n --preset rev\t', ['t', 'n', '--preset', 'reviewer']],
      [
        'cs t team new --config=cr\t te\t',
        ['t', 'team', 'new', '--config=crew.toml', expect.stringMatching(/^teams\/?$/)],
      ],
      // A message's text is nobody's name, and no file.
      ['cs poke @@Worker bui\t cr\t', ['poke', '@@Worker', 'bui', 'cr']],
    ];
    for (const [keys, args] of cases) expect([keys, await complete(keys)]).toEqual([keys, args]);
    expect(existsSync(join(world.work, 'ran'))).toBe(false);
  });
});

test("messages' and dialogs' ids, branches, and the names that follow a command complete", async () => {
  const world = withCheckout(newWorld());
  await world.open('worker', '--worktree', '--command', world.standinCommand('worker'));
  const id = await world.cs('poke', 'worker', '[[run touch x]]');
  const [dialog] = await until(async () => (await world.json('dialog', 'list')).at(0) && world.json('dialog', 'list'));
  const complete = await completingShell(world, 'bash');
  for (const [keys, last] of [
    ['cs queue show \t', id],
    ['cs queue cancel m1 \t', id],
    ['cs poke worker --after \t', id],
    ['cs dialog answer \t', dialog.id],
    ['cs branch merge \t', 'worker'],
    ['cs t close a w\t', 'worker'],
    ['cs t exec w\t', 'worker'],
    ['cs profile show cop\t', 'copilot'],
  ])
    expect([keys, (await complete(keys)).at(-1)]).toEqual([keys, last]);
});

test("a run's file, agents and permissions, and its tasks' keys complete", async () => {
  const world = project({ 'PLAN.md': '' });
  world.config('[presets.reviewer]\nharness = "claude"\n');
  await runOf(world, listOf(world, item(world, 'parser')));
  const complete = await completingShell(world, 'bash');
  const flags = ['--agent', 'gemini', '--agent', 'reviewer', '--permissions', 'confined'];
  expect(await complete('cs run PL\t--agent gem\t--agent rev\t--permissions c\t')).toEqual([
    'run',
    'PLAN.md',
    ...flags,
  ]);
  for (const verb of ['reply', 'accept', 'drop'])
    expect(await complete(`cs task ${verb} \t`)).toEqual(['task', verb, 'parser']);
});

test.each(['bash', 'zsh', 'fish'])('completing in %s starts no daemon', async (shell) => {
  const world = newWorld();
  const complete = await completingShell(world, shell);
  expect(await complete('cs expl\t@@W\t')).toEqual(['explain', '@@W']);
  expect([existsSync(world.socket), existsSync(`${world.socket}.cs`)]).toEqual([false, false]);
});

test('an unknown shell is refused', async () => {
  expectRefusal(await newWorld().run(['completion', 'tcsh']), 2, /bash, zsh, fish/);
});
