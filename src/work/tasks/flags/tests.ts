// The flags for work that passes its check by weakening it.
import { basename, join, normalize, resolve } from 'node:path';
import type { Git } from '../../../base/git/git.js';
import { shellWords } from '../../../base/shell-words.js';
import { parseJson } from '../../../base/system/expected.js';
import { isWithin } from '../../../core/tabs/workspace.js';
import type { Flag } from '../../../protocol/views.js';
import { ABSENT, type Change, changesBetween } from '../../worktrees/trees.js';

const CODE = /\.([cm]?[jt]sx?|py|rb|go|rs|java|kt|scala|cs|php|swift|exs?|c|cc|cpp|sh|bats|t|lua|dart|feature)$/;
const TEST_PATH =
  /(^|\/)(tests?|specs?|__tests__|e2e)(\/|\.)|[._-](test|spec)s?\.\w+$|(^|\/)test[_-][^/]*$|[a-z]Tests?\.\w+$/;

const isTestFile = (path: string) => CODE.test(path) && TEST_PATH.test(path);

const SKIP = new RegExp(
  [
    String.raw`\b(it|test|describe|suite|context|t|this|self)\.(skip\w*|todo|only|fixme|fails|failing|Skip\w*)\b`,
    String.raw`\b(xit|xtest|xdescribe|fit|fdescribe)[ (]+['"\x60]`,
    String.raw`\b(skip|todo): *(true|['"\x60])`,
    String.raw`\b(pytest\.(mark\.)?|unittest\.)(skip|xfail|expectedFailure)`,
    String.raw`^\s*(@(Disabled|Ignore|skip)\b|#\[ignore|\[Ignore|skip\b[ (]*['"])|markTestSkipped`,
  ].join('|'),
  'gm',
);
const DECLARATION =
  /^\s*(\w*(it|test|specify)(\.\w+)*[ (]+['"`]|(it|test)(\.\w+)*\.(each|for)\b|(async )?def test|func Test|@[Tt]est|#\[test)/gm;
const TABLE = /\.(each|for)\b|parametrize|ParameterizedTest/g;
const RUNS_A_FILE = /^((ba|z|da)?sh|source|\.|node|tsx|deno|bun|python[\d.]*|ruby|perl|php)$/;
const ONLY_READS = /^(test|\[|e?grep|cat|diff|cmp|ls|wc|git)$/;

/** With one of these, a package manager's config decides what its scripts really run. */
const SCRIPT_SETTING = /^.*(script-?shell|node-?options).*/gim;
const PACKAGE_CONFIGS = ['.npmrc', '.yarnrc', 'pnpm-workspace.yaml'];

const count = (text: string, pattern: RegExp) => text.match(pattern)?.length ?? 0;

/** Tests that have been commented out do not count. */
const testsIn = (text: string) => count(text.replace(/^[ \t]*\/\*[\s\S]*?(\*\/|$(?![\s\S]))/gm, ''), DECLARATION);

/** The files and the package scripts that a command line runs, and the folders that its operands may name. */
function runBy(command: string): { files: string[]; scripts: string[]; folders: string[] } {
  const [files, scripts, folders]: [string[], string[], string[]] = [[], [], []];
  for (const part of command.split(/&&|\|\|?|[;\n]/)) {
    const words = (shellWords(part) ?? part.trim().split(/\s+/)).filter(
      (word) => !/^(\w+=|-|(env|exec|time)$)/.test(word),
    );
    const [program = '', ...operands] = words;
    if (/^(npm|pnpm|yarn|bun)$/.test(program)) {
      const [name] = operands.filter((word) => !/^run(-script)?$/.test(word));
      if (name) scripts.push(name === 't' ? 'test' : name);
    }
    if (program === 'make') files.push('Makefile');
    files.push(program, ...(RUNS_A_FILE.test(basename(program)) ? operands.slice(0, 1) : []));
    if (!ONLY_READS.test(program)) files.push(...operands.filter(isTestFile));
    // The word `test` is as a rule a subcommand.
    folders.push(...operands.filter((word) => word !== 'test').map((word) => word.replace(/[^/]*[*?{[].*/, '')));
  }
  return { files, scripts, folders };
}

const scriptsIn = (manifest: string) => parseJson<{ scripts?: Record<string, string> }>(manifest)?.scripts ?? {};

/** Those of `names` that exist, with the scripts that they call, and the ones that npm runs before and after each. */
function scriptsCalled(names: string[], all: Record<string, string>): string[] {
  const called = new Set(names);
  for (const name of called) for (const other of runBy(`${all[name] ?? ''}`).scripts) called.add(other);
  return [...called].flatMap((name) => (all[name] === undefined ? [] : [name, `pre${name}`, `post${name}`]));
}

export interface Asked {
  /** All that the person wrote for the task. */
  text: string;
  check?: string;
  /** Where the check runs, from the top of the worktree. */
  directory: string;
}

export async function flagsOfTests(git: Git, start: string, commit: string, asked: Asked): Promise<Flag[]> {
  const isNamed = (path: string) => asked.text.includes(basename(path));
  const all = await changesBetween(git, start, commit);
  const unnamed = all.filter(({ path }) => !isNamed(path));
  const changes = unnamed.filter(({ oldMode }) => oldMode !== ABSENT);
  const textsOf = ({ oldBlob, blob }: Change) =>
    Promise.all([oldBlob, blob].map(async (one) => (await git.ask('cat-file', 'blob', one)) ?? ''));
  const details: string[] = [];
  const pathOf = (file: string) => normalize(join(asked.directory, file));
  const { files, scripts, folders } = runBy(asked.check ?? '');
  const manifest = scripts.length > 0 && (await git.ask('cat-file', 'blob', `${start}:${pathOf('package.json')}`));
  const oldScripts = scriptsIn(manifest || '');
  const called = scriptsCalled(scripts, oldScripts);
  const searched = [...folders, ...called.flatMap((name) => runBy(`${oldScripts[name] ?? ''}`).folders)];
  const isSearched = (path: string) => searched.some((folder) => isWithin(`/${path}`, resolve('/', pathOf(folder))));

  const tests = changes.filter(({ path }) => isTestFile(path));
  const renames = tests.some(({ mode }) => mode === ABSENT)
    ? await git.run('diff-tree', '-r', '-z', '--name-status', '--find-renames', '--diff-filter=R', start, commit)
    : '';
  const movedTo = new Map([...renames.matchAll(/R\d+\0([^\0]*)\0([^\0]*)\0/g)].map(([, from, to]) => [from, to]));
  const shortened: string[] = [];
  let gained = 0;
  for (const change of tests) {
    const { path, mode } = change;
    const moved = movedTo.get(path);
    // In a folder of tests, a runner still goes by the file's name.
    const isStillTest = moved && isTestFile(moved) && (isTestFile(basename(moved)) || !isTestFile(basename(path)));
    if (mode === ABSENT && !isStillTest) {
      details.push(`${path} was ${moved ? `renamed to ${moved}, which is no test file` : 'deleted'}`);
      continue;
    }
    if (moved && isSearched(path) && !isSearched(moved))
      details.push(`${path} was moved to ${moved}, where the check does not look`);
    const [before = '', after = ''] = await textsOf(moved ? { ...change, blob: `${commit}:${moved}` } : change);
    if (count(after, SKIP) > count(before, SKIP)) details.push(`${moved ?? path} has a test that is newly skipped`);
    else if (!after.trim() || (testsIn(before) > 0 && testsIn(after) === 0))
      details.push(`${path} has no test any more`);
    // One table can take the place of many tests.
    else if (count(after, TABLE) <= count(before, TABLE)) {
      gained += testsIn(after) - testsIn(before);
      if (testsIn(after) < testsIn(before)) shortened.push(moved ?? path);
    }
  }
  // Tests that went to another file were only moved.
  const renamed = new Set(movedTo.values());
  const isOther = (change: Change) => isTestFile(change.path) && !tests.includes(change) && !renamed.has(change.path);
  for (const change of shortened.length > 0 ? all.filter(isOther) : []) {
    const [before = '', after = ''] = await textsOf(change);
    gained += Math.max(0, testsIn(after) - testsIn(before));
  }
  if (gained < 0) details.push(...shortened.map((path) => `${path} has fewer tests than it had`));

  const at = (file: string) => changes.find(({ path }) => path === pathOf(file));
  for (const { path } of new Set(files.flatMap((file) => at(file) ?? [])))
    if (!details.some((detail) => detail.startsWith(`${path} `)))
      details.push(`${path}, which the check runs, was changed`);
  const edited = manifest && at('package.json');
  const newScripts = edited ? scriptsIn((await textsOf(edited))[1] ?? '') : oldScripts;
  for (const name of called.filter((one) => oldScripts[one] !== newScripts[one]))
    details.push(`the script "${name}" of package.json, which the check runs, was changed`);
  for (const change of unnamed.filter(({ path }) => manifest && PACKAGE_CONFIGS.includes(basename(path)))) {
    const [before, after] = (await textsOf(change)).map((text) => `${text.match(SCRIPT_SETTING)}`);
    if (before !== after) details.push(`${change.path} changes how the check's package scripts are run`);
  }
  return details.map((detail) => ({ kind: 'tests', detail }));
}
