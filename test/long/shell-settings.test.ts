import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { until, World } from '../support/index.js';
import { connectMcp } from '../support/mcp.mjs';

let world;
let mcp;
let opened = 0;

beforeAll(async () => {
  world = new World();
  world.file('home/.zshrc', '');
  world.file('home/.gitconfig', '[user]\nname = T\nemail = t@example.com\n[core]\npager = less\n');
  const commits = 'git init -q; for n in $(seq 60); do git commit -q --allow-empty -m "commit $n"; done';
  await execa('sh', ['-c', commits], { cwd: world.work, env: world.env });
  await world.open('first');
  mcp = await connectMcp(world);
});

afterAll(async () => {
  await mcp.close();
  await world.destroy();
});

/** `person` runs a line as someone at the keyboard would, and returns what it wrote to `$OUT`. */
async function shellTab(shell, ...env) {
  const id = `${shell}${opened++}`;
  const out = join(world.root, id);
  const { pane } = await world.open(
    id,
    '--command',
    shell,
    ...[`OUT=${out}`, ...env].flatMap((pair) => ['--env', pair]),
  );
  onTestFinished(() => mcp.call('delete_subshell', { id }));
  const exec = async (command) => {
    const { exitCode, output, status } = await mcp.call('exec_in_terminal', { id, command, timeout_ms: 50_000 });
    return [exitCode ?? status, output];
  };
  const type = (text) => mcp.call('send_to_subshell', { id, text });
  const person = async (line) => {
    world.file(out, '');
    await type(line);
    return until(() => readFileSync(out, 'utf8'));
  };
  const freeAgain = (command) => until(() => exec(command));
  return { id, pane, exec, type, person, freeAgain };
}

describe.each(['bash', 'zsh', 'dash', 'fish'])('%s', (shell) => {
  const posix = test.skipIf(shell === 'fish');

  test("an exec opens no pager, and the person's commands still do", async () => {
    const { id, pane, exec, type, person, freeAgain } = await shellTab(shell, 'PAGER=less -R');
    const [code, output] = await exec('git log --oneline');
    expect([code, output.match(/ commit \d+\n/g).length]).toEqual([0, 60]);
    expect(await exec('printenv | grep -E "^(MAN|SYSTEMD_)?PAG.R=" | sort')).toEqual([
      0,
      'MANPAGER=cat\nPAGER=cat\nSYSTEMD_PAGER=cat\n',
    ]);

    const { handle } = await mcp.call('exec_in_terminal', {
      id,
      command: 'sh -c "echo begun; sleep 600"',
      timeout_ms: 0,
    });
    await world.untilScreen(pane, /^begun/m);
    await mcp.call('send_keys', { id, keys: ['C-c'] });
    expect(await mcp.call('wait', { handle })).toMatchObject({ exitCode: 130 });
    expect(await person('env | grep -E "PAGER|NULLCMD" >>$OUT')).toBe('PAGER=less -R\n');
    await type('git log --oneline');
    await world.untilScreen(pane, /commit \d+\n:$/);
    await mcp.call('send_keys', { id, keys: ['q'] });

    await freeAgain('export GIT_PAGER=cat');
    await exec('true');
    expect(await person('echo $GIT_PAGER >>$OUT')).toBe('cat\n');
  });

  posix('set -e stops that exec at a failure, and never ends the tab', async () => {
    const { exec, person, freeAgain } = await shellTab(shell);
    const codes = [];
    for (const command of ['set -e', 'echo next', 'false', 'echo alive']) codes.push((await exec(command))[0]);
    expect(codes).toEqual([0, 0, 1, 0]);
    expect(await person('false; echo on >>$OUT')).toBe('on\n');

    const script = 'set -e\nown=1; export KEPT=yes; cd /\nfalse || echo tested\nf() { (exit 7); echo no; }\nf\necho no';
    expect(await freeAgain(script)).toEqual([7, 'tested\n']);
    expect(await exec('echo $KEPT $PWD $own')).toEqual([0, shell === 'dash' ? 'yes /\n' : 'yes / 1\n']);
    // Zsh runs no trap between an error of expansion and its end.
    const unset = shell === 'zsh' ? [] : ['set -eu; echo $nothing'];
    for (const fatal of [
      ...unset,
      'set -e; return 3',
      'echo false >$OUT; set -e; . $OUT',
      "set -e; trap 'echo' ERR; false",
    ]) {
      const [code, output] = await exec(`${fatal}; echo reached`);
      expect([code > 0, output.includes('reached')], fatal).toEqual([true, false]);
      expect(await exec('echo $KEPT $PWD'), fatal).toEqual([0, 'yes /\n']);
    }
  });

  posix('options last for later execs, and are not put on the person', async () => {
    const { exec, person, freeAgain } = await shellTab(shell);
    const before = await person('echo $- >>$OUT');
    expect(await freeAgain(`set -ue -o noclobber -o allexport +m${shell === 'dash' ? '' : ' -o pipefail'}`)).toEqual([
      0,
      '',
    ]);
    expect(await person('echo $- >$OUT')).toBe(before);
    expect((await freeAgain('echo >$OUT'))[1]).toMatch(/exist/i);
    expect((await exec('echo $nothing'))[1]).toMatch(/unbound|not set/);
    expect(await exec('false | true')).toEqual([shell === 'dash' ? 0 : 1, '']);
    expect(await exec('set +u; set -x')).toEqual([0, expect.not.stringContaining('__cs')]);
    expect(await exec('echo traced$nothing')).toEqual([0, expect.stringMatching(/^\+.* echo traced\ntraced\n$/)]);
  });

  posix("the person's own set -e stays on, and a failed exec does not end their shell", async () => {
    const { exec, person, freeAgain } = await shellTab(shell);
    await person('set -e; echo >>$OUT; false && true');
    expect(await freeAgain('echo one')).toEqual([0, 'one\n']);
    expect(await person('echo $- >>$OUT')).toContain('e');
    await freeAgain('true');
    expect(await exec('false; echo no')).toEqual([1, '']);
    expect(await exec('echo two')).toEqual([0, 'two\n']);
  });
});

describe.each([
  ['zsh', '.zshrc', "PROMPT='➜  %c '"],
  ['zsh', '.zshrc', "PROMPT='%# %c '; RPROMPT=right"],
  ['bash', '.bashrc', "PS1='❯ in \\W '"],
])('%s with a %s of %s', (shell, rc, prompt) => {
  test('is understood after it has replaced itself, by hand or in an exec', async () => {
    world.file(`home/${rc}`, prompt);
    onTestFinished(() => world.file(`home/${rc}`, ''));
    const { id, pane, exec, type, person, freeAgain } = await shellTab(shell);
    await type(`exec ${shell}`);
    expect(await person('echo sent >>$OUT')).toBe('sent\n');
    expect(await freeAgain('echo one')).toEqual([0, 'one\n']);
    expect(await exec(`exec ${shell}`)).toEqual([0, '']);
    if (shell === 'zsh') expect(await exec('cd /usr')).toEqual([0, '']);
    expect(await exec('echo two')).toEqual([0, 'two\n']);
    expect(await person('echo "[$GIT_PAGER]" >>$OUT')).toBe('[]\n');

    await freeAgain('true');
    await world.tmux('send-keys', '-t', pane, '-l', 'echo mine ');
    await world.untilScreen(pane, 'echo mine');
    expect(await mcp.refusal('exec_in_terminal', { id, command: 'true' })).toMatch(/half-typed/);
  });
});

test("an adopted zsh is understood at oh-my-zsh's prompt before it has logged anything", async () => {
  const command = "PS1='➜  work git:(main) ✗ ' exec zsh -f";
  const pane = await world.tmux('new-window', '-d', '-P', '-F', '#{pane_id}', command);
  await world.untilScreen(pane, '✗');
  await world.cs('t', 'adopt', pane, '-t', 'arrow');
  expect(await world.cs('t', 'exec', '-t', 'arrow', 'echo ran')).toBe('ran');
});
