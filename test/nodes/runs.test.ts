import { randomBytes } from 'node:crypto';
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { join as shellJoin } from 'shlex';
import { expect, onTestFinished, test } from 'vitest';
import { begun, item, landedOn, listOf, onStandIns, project, runOf, startRun, statesOf } from '../runs/support.js';
import { expectRefusal, newWorld, ROOT, until } from '../support/index.js';
import { Sshd, THIS_CS } from '../support/sshd.mjs';
import { filesOn, hook, inMain } from '../tasks/support.js';
import { commit, git } from '../teams/support.js';
import { canMakeNetwork, NEEDS, networkTo } from './network.js';

/** `there` has a clone of `here`'s repository at `dir`, and is its node `box`. */
async function machines({ folder = 'app', network: hasNetwork = false, files = {} } = {}) {
  const [here, there] = [project(files, newWorld({ env: { ONLY_HERE: 'leaked' } })), newWorld()];
  there.file(join(there.home, '.gitconfig'), '[user]\nname = Node\nemail = node@example.com\n');
  const dir = join(there.home, folder);
  git(there, there.home, 'clone', '-q', here.work, dir);
  git(there, dir, 'remote', 'remove', 'origin');
  const sshd = await Sshd.start(there);
  onTestFinished(() => sshd.stop());
  const network = hasNetwork ? await networkTo(sshd) : undefined;
  await here.cs('node', 'add', 'box', ...sshd.flags(), ...(network?.flags ?? []), '--command', THIS_CS);
  const inClone = (...args) => git(there, dir, ...args);
  return { here, there, sshd, network, dir, inClone, onBox: ['--node', 'box', '--remote-dir', `~/${folder}`] };
}

/** Runs a line as a person would who pasted it. */
function paste(world, line, { cwd = world.work } = {}) {
  const bin = dirname(world.file('bin/cs', `#!/bin/sh\nexec ${THIS_CS} "$@"\n`, 0o755));
  const env = { ...world.env, PATH: `${bin}:${world.env.PATH}` };
  return execa('sh', ['-c', line], { cwd, env, extendEnv: false, stdin: 'ignore' });
}

const commandsIn = (report) => [...report.matchAll(/^ +→ (cs .*)$/gm)].map(([, line]) => line);

test('a run on a node starts from an unpushed commit, is answered from here, and comes back to be merged', async () => {
  const { here, there, dir, inClone, onBox } = await machines({
    folder: `my "app" it's $HOME`,
    files: { check: 'test -e deps && test ! -e red' },
  });
  commit(here, here.work, 'unpushed', 'mine');
  inMain(here, 'tag', '-a', '-m', 'private', 'v1');
  inMain(here, 'config', 'push.followTags', 'true');
  hook(here, 'pre-push', 'exit 1');
  there.file(join(there.home, '.bashrc'), 'printf "Welcome\\nto the box"\n');
  there.file(join(dir, 'theirs'), 'uncommitted');
  here.file('work/draft', 'uncommitted');
  const before = [inClone('rev-parse', 'HEAD'), inMain(here, 'rev-parse', 'HEAD')];
  const items = [
    item(here, 'a', 'cat unpushed >a; echo "$ONLY_HERE" >>a'),
    item(here, 'b'),
    item(here, 'c', 'true', { says: 'DONE: nothing to do' }),
  ];
  const file = here.file(`work/to do's.md`, items.join('\n'));
  const name = `it's"mine"`;
  const flags = [...onBox, '--name', name, '-j', '1', '--setup', 'touch deps'];
  const branch = `cs/${name}`;

  const run = await runOf(here, file, ...flags);
  expect([run.node, run.workspace, statesOf({ tasks: run.tasks })]).toEqual([
    'box',
    dir,
    { a: 'landed', b: 'landed', c: 'needs-you (no-change)' },
  ]);
  expect(run.stderr.match(/left out.*/g)).toEqual(['left out: draft']);
  expect([landedOn(here, branch), inMain(here, 'show', `${branch}:a`)]).toEqual([['Do a', 'Do b'], 'mine']);
  expect([inClone('rev-parse', 'HEAD'), inMain(here, 'rev-parse', 'HEAD')]).toEqual(before);
  expect([inClone('status', '--porcelain'), inClone('tag')]).toEqual(['?? theirs', '']);

  // The printed commands work from any directory.
  const outside = { cwd: here.home };
  const report = (await here.run(['report', '--node', 'box'], outside)).stdout;
  await paste(here, report.match(/^ +or (cs task accept .*)$/m)[1], outside);
  const dropped = await here.run(['task', 'drop', '--node', 'box', 'a']);
  expect([dropped.exitCode, dropped.stderr]).toEqual([0, expect.stringContaining('before you merge')]);
  const [fetch, diff, merge] = commandsIn(report).slice(-3);
  await paste(here, fetch, outside);
  expect([landedOn(here, branch), inMain(here, 'rev-parse', branch)]).toEqual([['Do b'], inClone('rev-parse', branch)]);
  expect((await paste(here, diff, outside)).stdout).toContain('+b');
  expect(await here.json('branch', 'list')).toMatchObject([{ name, succeeded: true, ahead: 1 }]);

  commit(here, here.work, 'red');
  await expect(paste(here, merge, outside)).rejects.toThrow('its check exited 1 on the merged result');
  inMain(here, 'revert', '--no-edit', 'HEAD');
  await paste(here, merge, outside);
  expect(filesOn(here, 'main')).toEqual(['b', 'check', 'unpushed']);

  const again = await runOf(here, file, ...flags);
  expect([again.exitCode, again.unmerged, inMain(here, 'branch', '--list', 'cs/*')]).toEqual([0, false, '']);
  expectRefusal(await here.run(['task', 'drop', '--node', 'box', 'b']), 1, /it has been merged/);
  appendFileSync(file, `\n${item(here, 'd')}`);
  await runOf(here, file, ...flags);
  expect([begun(here), landedOn(here, branch)]).toEqual([['a', 'b', 'c', 'd'], ['Do d']]);
  expect(inMain(here, 'rev-parse', `${branch}^`)).toBe(inMain(here, 'rev-parse', 'main'));
});

test('a wrong directory, node or local branch is refused, and nothing changes', async () => {
  const { here, there, sshd, dir, inClone, onBox } = await machines();
  commit(here, here.work, 'unpushed');
  const file = listOf(here, item(here, 'a'));
  const state = () => [inClone('for-each-ref'), inClone('count-objects'), inMain(here, 'for-each-ref')];
  async function expectRefused(flags, code, cause) {
    const before = state();
    expectRefusal(await startRun(here, file, ...flags), code, cause);
    expect(state()).toEqual(before);
  }
  const at = (path, node = 'box') => ['--node', node, '--remote-dir', path];

  await expectRefused(['--node', 'box'], 2, /pass --remote-dir/);
  await expectRefused(['--remote-dir', dir], 2, /name that with --node/);
  await expectRefused(at(join(here.home, 'app')), 1, /is not a directory.*put ~ in quotes/);
  await expectRefused(at('app/src'), 1, /app\/src is not the top of a git clone/);
  git(there, there.work, 'init', '-q');
  commit(there, there.work, 'other');
  await expectRefused(at(there.work), 1, /is no clone of this repository/);
  there.config(`allow_dirs = ["${there.work}"]\n`);
  await expectRefused(onBox, 1, /app is outside allow_dirs.*on node "box"/);
  there.config('');

  await sshd.addGuest('sam');
  await sshd.addTo(here, 'theirs', { key: 'sam' });
  await expectRefused(at(dir, 'theirs'), 1, /you are a guest on "theirs"/);
  const newer = there.file('newer-cs', "printf '\\ncs-tmux link protocol 99 version 9.0.0\\n'; cat\n");
  appendFileSync(
    join(here.home, '.config/cs-tmux/config.toml'),
    `\n[nodes.newer]\nssh = "box"\nssh_args = ${JSON.stringify(sshd.args())}\ncommand = "sh ${newer}"\n`,
  );
  await expectRefused(at(dir, 'newer'), 1, /protocol 99.*upgrade the older/);

  inMain(here, 'branch', 'cs/todo');
  await expectRefused(onBox, 1, /cs\/todo on this machine is not that run's/);
  inMain(here, 'branch', '-D', 'cs/todo');
  const missing = await here.run(['run', file, '--no-check', '--agent', 'no-such-agent', ...onBox]);
  expect(missing.stderr).toMatch(/no-such-agent is not installed.*the PATH there is \/.*login profile/);

  await runOf(here, file, ...onBox);
  listOf(here, readFileSync(file, 'utf8'), item(here, 'b'));
  inMain(here, 'switch', '-q', 'cs/todo');
  await expectRefused(onBox, 1, /cs\/todo on this machine is checked out in/);
  commit(here, here.work, 'by-hand');
  inMain(here, 'switch', '-q', 'main');
  await expectRefused(onBox, 1, /has moved on since it came from node "box"/);
  await expectRefused([...onBox, '--stop'], 1, /has moved on.*the run has stopped/);

  inMain(here, 'branch', '-m', 'cs/todo', 'mine');
  for (const flag of ['--dry-run', '--stop']) {
    await here.cs('run', file, ...onBox, flag);
    expect([landedOn(here), begun(here)]).toEqual([['Do a'], ['a']]);
    inMain(here, 'branch', '-D', 'cs/todo');
  }
});

test('a shallow clone serves, and a run started in a folder works in that folder', async () => {
  const { here, there } = await machines();
  git(there, there.home, 'clone', '-q', '--depth=1', `file://${here.work}`, 'shallow');
  commit(here, here.work, 'new/check', 'test -e check');
  const file = here.file('work/new/TODO.md', item(here, 'a'));
  const args = ['run', file, '--check', 'sh check', ...onStandIns(here), '--node', 'box', '--remote-dir', 'shallow'];
  const { exitCode, stderr } = await here.run(args, { cwd: dirname(file) });
  expect(exitCode, stderr).toBe(0);
  expect(inMain(here, 'diff', '--name-only', 'main', 'cs/todo')).toBe('new/a');

  // A reply's work comes back too.
  await here.cs('task', 'reply', '--node', 'box', 'a', 'Once more.');
  await here.run(args, { cwd: dirname(file) });
  expect(inMain(here, 'show', 'cs/todo:new/a')).toBe('a\na');

  commit(here, here.work, 'newest');
  git(here, here.root, 'clone', '-q', '--depth=1', `file://${here.work}`, 'thin');
  expectRefusal(await here.run(args, { cwd: join(here.root, 'thin') }), 1, /git fetch --unshallow` here and there/);
});

test('a run finishes with the link down and no daemon here, and a cut transfer loses and repeats nothing', async ({
  skip,
}) => {
  skip(!canMakeNetwork(), NEEDS);
  const { here, there, network, dir, inClone, onBox } = await machines({ network: true });
  const [size, cutAt] = [6 << 20, 1 << 20];
  commit(here, here.work, 'unpushed', randomBytes(size));
  const gate = join(here.root, 'gate');
  const file = listOf(
    here,
    item(
      here,
      'a',
      `until test -e ${gate}; do sleep 0.1; done; for n in $(seq 12); do head -c ${size / 12} /dev/urandom >a$n; done`,
    ),
    item(here, 'b', undefined, { more: ['after: a'] }),
  );
  async function mend() {
    network.up();
    await until(async () => (await here.json('node', 'list')).every(({ status }) => status === 'online'));
  }

  network.downAfter('there', cutAt);
  expectRefusal(await startRun(here, file, ...onBox), 1, /the starting commit did not reach node "box".*again/);
  expect([inClone('for-each-ref', 'refs/cs', 'refs/heads/cs'), begun(here)]).toEqual(['', []]);
  await mend();

  expect((await runOf(here, file, ...onBox, '--detach')).state).toBe('working');
  network.down();
  await here.cs('daemon', 'stop');
  here.file(gate, '');
  await until(async () => (await there.json('report', '-C', dir)).runs[0].state === 'at-rest');
  expect((await here.daemon()).running).toBe(false);
  network.up();

  network.downAfter('back', cutAt);
  const cut = await startRun(here, file, ...onBox);
  expect([cut.exitCode, cut.stdout, inMain(here, 'branch', '--list', 'cs/*')]).toEqual([1, '', '']);
  expect(cut.stderr).toMatch(/branch did not arrive from node "box".*it is kept there/);
  await mend();

  expect((await runOf(here, file, ...onBox, '--detach')).exitCode).toBe(0);
  expect([landedOn(here), begun(here), inMain(here, 'rev-parse', 'cs/todo~2', 'cs/todo')]).toEqual([
    ['Do a', 'Do b'],
    ['a', 'b'],
    `${inMain(here, 'rev-parse', 'main')}\n${inClone('rev-parse', 'cs/todo')}`,
  ]);
  inMain(here, 'fsck', '--full');
}, 300_000);

/** `--jq` prints each value on a line of its own. Any other use is refused. */
const FAKE_GH = `#!/bin/sh
case "$1 $2 $3 $5 $7 $9" in
  'issue list --label --limit --json --jq') jq -c "map({$8}) | \${10}" "$HOME/issues.json";;
  'pr create --head --title --body ') printf %s "$4" >"$HOME/pr-head"; printf %s "$8" >"$HOME/pr-body";;
  *) exit 1;;
esac
`;

test("the manual's recipes make tasks of issues, repeat none, and open a pull request", async () => {
  const { here, dir, onBox } = await machines();
  const page = readFileSync(join(ROOT, 'docs/reference/github-recipes.md'), 'utf8');
  const [night, pullRequest] = [...page.matchAll(/```sh\n(.*?)\n```/gs)].map(([, script]) => script);
  here.file('bin/gh', FAKE_GH, 0o755);
  git(here, here.root, 'init', '-q', '--bare', 'origin');
  inMain(here, 'remote', 'add', 'origin', join(here.root, 'origin'));
  const issue = (number, key) => {
    const body = item(here, key).split('\n')[1];
    return { number, title: `Do ${key}. It's "urgent" $(touch run)`, body: `${body}\r\n- [ ] a step`, state: 'OPEN' };
  };
  async function nightOf(...issues) {
    here.file(join(here.home, 'issues.json'), JSON.stringify(issues));
    await paste(
      here,
      night.replace("'npm test'", () => shellJoin(['sh check', '-j1', ...onStandIns(here), ...onBox])),
    );
  }

  const [a, b, c] = [issue(7, 'a'), issue(12, 'b'), issue(31, 'c')];
  await nightOf(b, a);
  await nightOf(c, { ...b, title: 'Do b. Renamed' });
  expect([begun(here), landedOn(here, 'cs/issues'), existsSync(join(here.work, 'run'))]).toEqual([
    ['a', 'b', 'c'],
    ['Do a', 'Do b', 'Do c'],
    false,
  ]);

  await paste(here, pullRequest.replace('cs report', `cs report --node box -C ${dir}`));
  const [head, body] = ['pr-head', 'pr-body'].map((name) => readFileSync(join(here.home, name), 'utf8'));
  expect(git(here, join(here.root, 'origin'), 'rev-parse', head)).toBe(inMain(here, 'rev-parse', 'cs/issues'));
  expect(body).toMatch(/3 landed[\s\S]*issue\\?-7[\s\S]*issue\\?-12[\s\S]*issue\\?-31/);
  expect(body).not.toContain(dir);
});
