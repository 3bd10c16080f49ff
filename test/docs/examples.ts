// Follows a page of the guide as a reader would. docs/development/testing.md says what each kind of block means.
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { execa } from 'execa';
import { marked } from 'marked';
import { expect, onTestFinished } from 'vitest';
import { Terminal } from '../support/attached-client.mjs';
import { ROOT, until } from '../support/index.js';
import { commit, withCheckout } from '../teams/support.js';

const writes = (file, line, subject) => `[[do echo '${line}' >>${file}]] [[say DONE: ${subject}]]`;
const writesTest = (name) =>
  `[[do printf '%s\\n' 'import test from "node:test";' '' 'test("${name}", () => {});' >${name}.test.js]] [[say DONE: Test the ${name}]]`;

/** What an agent does with a prompt that has those words. A later prompt may quote the task, so the first match counts. */
export const TURNS = {
  APPROVE: '[[say APPROVE]]',
  'Use SQLite': writes('src/store.js', '// SQLite', 'Add the store'),
  'Add the store': '[[say BLOCKED: Should it use SQLite or a JSON file?]]',
  'Test the lexer': writesTest('lexer'),
  'Test the parser': writesTest('parser'),
  'Add an index': writes('src/table.js', '// index', 'Index the date'),
  'Add the orders table': writes('src/table.js', '// table', 'Add the orders table'),
  'Add the orders API': writes('src/api.js', '// API', 'Add the orders API'),
  'Add a CSV export': writes('src/csv.js', '// CSV', 'Add a CSV export'),
  'Document the orders API': writes('API.md', 'Orders', 'Document the orders API'),
  'Review cs/tidy-1': '[[say approve]]',
  'List the bugs': '[[say ["an off-by-one"] ]]',
  'Delete the build folder': '[[run rm -rf build]]',
};

/** The `console` lines that install and test `cs` itself, and the files that run them. */
const RUN_ELSEWHERE = {
  'npm install -g --install-links --allow-git=all .': ['test/long/install.test.ts', 'installAsTheReadmeSays('],
  'npm start': ['test/long/install.test.ts', "'npm', ['start']"],
  'npm test': ['.ci/run', 'npm test'],
};

/** A run exits 1 while a task needs a person. */
const EXIT_CODES = { "cs run TODO.md --check 'npm test' --setup 'npm ci'": 1 };

const leaves = (shown, keys) => async (terminal) => {
  await terminal.shows(shown);
  await terminal.press(...keys);
};

/** A key counts only after a pause in the typing, so it is pressed again at longer and longer intervals. */
const answers = (question) => async (terminal) => {
  await terminal.shows(question);
  const isAnswered = async () => (await terminal.screen()).includes('[exit') || void (await terminal.press('1'));
  await until(isAnswered, `an answer to "${question}"`, 60_000, 2000);
};

/** What the person does at each `console` line. */
const AT_A_TERMINAL = {
  'cs attach helper': leaves(/Reply \d/, ['C-b', 'd']),
  'cs attach --node server build': leaves('uname -s', ['C-b', 'd']),
  'cs dash': leaves('@@Worker', ['q']),
  'cs inbox': answers('rm -rf build'),
};

export function tokensOf(file, type) {
  const found = [];
  marked.walkTokens(
    marked.lexer(readFileSync(file, 'utf8')),
    (token) => void (token.type === type && found.push(token)),
  );
  return found;
}

export const blocksOf = (page) =>
  tokensOf(join(ROOT, page), 'code').map(({ lang: info = '', text }) => {
    const [lang, path] = info.split(' ');
    return { lang, path, text };
  });

export function withNpmProject(world) {
  const manifest = { name: 'shop', type: 'module', scripts: { test: 'node --test' } };
  const files = {
    'package.json': JSON.stringify(manifest),
    'package-lock.json': JSON.stringify({ name: 'shop', lockfileVersion: 3, packages: { '': { name: 'shop' } } }),
    '.npmrc': 'offline=true\naudit=false\nupdate-notifier=false\n',
  };
  withCheckout(world);
  for (const [file, text] of Object.entries(files)) commit(world, world.work, file, text);
  return world;
}

export const runScript = (script, { env, work }) =>
  execa('bash', ['-exo', 'pipefail', '-c', script], {
    env,
    extendEnv: false,
    cwd: work,
    reject: false,
    all: true,
    stdin: 'ignore',
    timeout: 150_000,
  });

async function runOnTerminal(command, person, world) {
  const terminal = await Terminal.open(world, ['sh', '-c', `${command}; echo "[exit $?]"; exec cat`]);
  onTestFinished(() => terminal.close());
  await person(terminal);
  expect(await terminal.shows(/\[exit \d+\]/)).toContain('[exit 0]');
}

async function runConsoleLine(line, world) {
  const command = line.replace(/^\$ | +#.*/g, '');
  if (command === 'cs inbox') await until(async () => (await world.json('dialog', 'list')).length > 0, 'a dialog');
  if (AT_A_TERMINAL[command]) return runOnTerminal(command, AT_A_TERMINAL[command], world);
  const [file, words] = RUN_ELSEWHERE[command] ?? expect.unreachable(`no test runs \`${command}\``);
  expect(readFileSync(join(ROOT, file), 'utf8')).toContain(words);
}

async function runShellBlock(text, world) {
  const running = runScript(text, world);
  const [, survey] = text.match(/cs terminal survey .*'(.*)'/) ?? [];
  if (survey) {
    await until(async () => (await world.json('inbox')).length > 0, 'the survey to open');
    await runOnTerminal('cs inbox', answers(survey), world);
  }
  const { exitCode, all, stdout } = await running;
  expect(exitCode, all).toBe(EXIT_CODES[text] ?? 0);
  return `${stdout}\n`;
}

/** Returns what the page's `sh` blocks printed. */
export async function follow(page, world) {
  const blocks = blocksOf(page);
  expect(blocks.filter(({ lang, path }) => !path && !['sh', 'console', 'text'].includes(lang))).toEqual([]);
  for (const { path, text } of blocks)
    if (path) world.file(resolve(world.work, path.replace(/^~/, world.home)), `${text}\n`);
  let printed = '';
  for (const { lang, text } of blocks) {
    if (lang === 'sh') printed += await runShellBlock(text, world);
    if (lang === 'console') for (const line of text.split('\n')) await runConsoleLine(line, world);
  }
  for (const { lang, text } of blocks) if (lang === 'text') expect(printed).toContain(`${text}\n`);
  return printed;
}
