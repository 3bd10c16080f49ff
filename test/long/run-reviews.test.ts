import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { item, listOf, project, runOf, untilAtRest } from '../runs/support.js';
import { inMain, textIn } from '../tasks/support.js';

/** What the reviewer finds in each of `files`, after `before` was committed and the author has run `change`. */
async function seenByReviewer(before: string, change: string, files: string[]) {
  const world = project();
  execFileSync('sh', ['-ec', before], { cwd: world.work });
  inMain(world, 'add', '--all');
  inMain(world, 'commit', '--message', 'Add instructions');
  const reads = files.map((file, index) => `{ cat '${file}' || echo absent; } >${world.root}/read-${index}`).join('\n');
  const script = `case $PWD in *review*) ${reads};; *) ${change};; esac`;
  await runOf(world, listOf(world, item(world, 'a', script)), '--review', world.standinCommand('r'));
  return Object.fromEntries(files.map((file, index) => [file, textIn(world.root, `read-${index}`).trim()]));
}

test('a reviewer has what the instructions import as it was, and the rest as changed', async () => {
  const expected = {
    'docs/style.md': 'See **@../rules/deep.txt**, and @style.md again.',
    'rules/deep.txt': '@deeper.md#top',
    'rules/deeper.md': 'old',
    'docs/two words.md': 'old',
    'docs/missing.md': 'absent',
    'src/local.md': 'old',
    'src/code': 'new',
    'docs/other.md': 'new',
  };
  const before = `mkdir -p docs rules src
    printf '%s\\n' @docs/style.md 'Read @./docs/two\\ words.md.' '@docs/missing.md @src @../out me@docs/other.md' >CLAUDE.md
    echo '${expected['docs/style.md']}' >docs/style.md
    echo '${expected['rules/deep.txt']}' >rules/deep.txt
    echo @local.md >src/GEMINI.md
    echo old | tee rules/deeper.md 'docs/two words.md' src/local.md src/code docs/other.md`;
  const files = Object.keys(expected);
  const change = `echo new | tee ${files.map((file) => `'${file}'`).join(' ')}`;
  expect(await seenByReviewer(before, change, files)).toEqual(expected);
});

test('a reviewer has what the instructions link to as it was, and follows no new link', async () => {
  const before = `mkdir -p docs shared/rules kept other
    ln -s docs/link AGENTS.md; ln -s agents.txt docs/link; ln -s shared .claude; ln -s QWEN.md QWEN.md
    ln -s ../../far shared/rules/far.md; ln -s .. shared/rules/up
    echo @beside.md >docs/agents.txt; echo @kept/style.md >CLAUDE.md
    echo old | tee docs/beside.md docs/code shared/rules/a.md far kept/style.md`;
  const change = `rm -r kept; mkdir other; ln -s other kept; ln -s other .codex
    echo new | tee docs/agents.txt docs/beside.md docs/code shared/rules/a.md shared/rules/b.md far other/style.md`;
  const expected = {
    'AGENTS.md': '@beside.md',
    'docs/beside.md': 'old',
    '.claude/rules/a.md': 'old',
    '.claude/rules/b.md': 'absent',
    '.claude/rules/far.md': 'old',
    'kept/style.md': 'old',
    '.codex/style.md': 'absent',
    'other/style.md': 'new',
    'docs/code': 'new',
  };
  expect(await seenByReviewer(before, change, Object.keys(expected))).toEqual(expected);
});

test('a reviewer, and an author in a new conversation, get the question with its answer', async () => {
  const world = project();
  // The stand-in is scripted from a file, so that the task's own text does not hold the question.
  const script = world.file(
    'script.json',
    JSON.stringify({
      'The first one.': '[[do touch a]] [[say DONE: Do a]]',
      'Do a.': '[[say BLOCKED: SQLite or JSON?]]',
    }),
  );
  const author = `${world.standinCommand('w')} --script ${script}`;
  const flags = ['--agent', author, '--permissions', 'own', '--review', world.standinCommand('r')];
  await world.run(['run', listOf(world, '- [ ] Do a.\n  key: a'), '--check', 'sh check', ...flags]);
  await world.cs('task', 'reply', 'a', 'The first one.');
  await untilAtRest(world);
  const both = /asked: SQLite or JSON\?\n.*The first one\./;
  expect.soft(world.prompts('r').find((text) => text.includes('Do a.'))).toMatch(both);
  expect.soft(world.prompts('w').at(-1)).toMatch(both);
});
