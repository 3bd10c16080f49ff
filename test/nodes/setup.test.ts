import { existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { findProgram } from '../../src/base/system/files.js';
import { expectRefusal, newWorld, until } from '../support/index.js';
import { Cable, Sshd, THIS_CS } from '../support/sshd.mjs';
import { onTerminal, twoMachines } from './support.js';

const machines = twoMachines(async ({ here }) => void (await here.cs('node', 'list')));

/** Ten seconds is the promise, and each of these needs about one. */
async function expectQuickRefusal(flags, code, cause) {
  const result = await machines.here.run(['node', 'add', 'bad', ...flags]);
  expectRefusal(result, code, cause);
  expect(result.durationMs).toBeLessThan(10_000);
  expect((await machines.here.json('node', 'list')).map(({ name }) => name)).not.toContain('bad');
}

/** A machine whose login a test may spoil. */
async function ownNode(settings) {
  const there = newWorld();
  const sshd = await Sshd.start(there, settings);
  onTestFinished(() => sshd.stop());
  return { there, sshd };
}

test('a host whose key is unknown is refused, and not trusted', async () => {
  const knownHosts = machines.here.file('no-hosts', '');
  await expectQuickRefusal(machines.sshd.flags({ knownHosts }), 1, /host key is not known; run `ssh -F \S+ box` once/);
  expect(readFileSync(knownHosts, 'utf8')).toBe('');
});

test('a host whose key has changed is refused', async () => {
  const { here, sshd } = machines;
  const knownHosts = here.file('other-hosts', `test-node ${(await sshd.newKey('former')).text}\n`);
  await expectQuickRefusal(sshd.flags({ knownHosts }), 1, /host key has changed; find out why/);
});

test('ssh asks nothing even on a terminal', async () => {
  const { sshd } = machines;
  const caller = newWorld();
  const flags = [...sshd.flags({ knownHosts: caller.file('no-hosts', '') }), '--ssh-arg=-oBatchMode=no'];
  const terminal = await onTerminal(caller, ['node', 'add', 'bad', ...flags], {
    columns: 200,
  });
  expect(await terminal.shows('[exit 1]')).toMatch(/^cs: .*host key is not known/);
});

test('a refused key', async () => {
  await machines.sshd.newKey('unlisted');
  await expectQuickRefusal(machines.sshd.flags({ key: 'unlisted' }), 1, /refused your key; add the key to/);
});

test("a key in the caller's ssh agent is used, though the daemon was started without it", async () => {
  const { here, sshd } = machines;
  const key = await sshd.newKey('in-agent');
  sshd.authorize(key.text);
  const env = { SSH_AUTH_SOCK: join(here.root, 'agent') };
  const agent = execa('ssh-agent', ['-D', '-a', env.SSH_AUTH_SOCK], { reject: false });
  onTestFinished(() => void agent.kill());
  await until(() => execa('ssh-add', [key.file], { env }));
  rmSync(key.file);
  const flags = [...sshd.flags({ key: 'in-agent' }), '--ssh-arg=-oIdentityAgent=SSH_AUTH_SOCK', '--command', THIS_CS];
  await expectQuickRefusal(flags, 1, /refused your key/);
  expect(await here.run(['node', 'add', 'agent', ...flags], { env })).toMatchObject({ exitCode: 0 });
  await here.cs('node', 'remove', 'agent');
});

test.each(['zsh', 'fish', 'dash'])('a node whose login shell is %s', async (shell) => {
  const { here, sshd } = machines;
  // The account's own shell cannot be changed, so it hands ssh's command to this one.
  const command = `export SHELL=${findProgram(shell)}; exec $SHELL -c \\"$SSH_ORIGINAL_COMMAND\\"`;
  sshd.authorize(`command="${command}" ${(await sshd.newKey(shell)).text}`);
  await sshd.addTo(here, shell, { key: shell });
  expect(await here.json('t', 'list', '--node', shell)).toEqual({ groups: {} });
  await here.cs('node', 'remove', shell);
});

test('a name that does not resolve', async () => {
  // No resolver accepts an empty label, so nothing leaves this machine.
  const flags = ['--ssh', 'no..such..host.invalid', '--ssh-arg=-F/dev/null'];
  await expectQuickRefusal(flags, 1, /could not resolve hostname no\.\.such.*; check the name/);
});

test('a destination that starts with - is never given to ssh', async () => {
  const { here } = machines;
  const mark = join(here.root, 'ran');
  const destination = `-oProxyCommand=>${mark}`;
  await expectQuickRefusal([`--ssh=${destination}`], 2, /is not an ssh destination; use \[user@\]host/);
  here.config(`[nodes.typed]\nssh = "${destination}"\n`);
  onTestFinished(() => void here.config(''));
  expectRefusal(await here.run(['t', 'list', '--node', 'typed']), 2, /is not an ssh destination/);
  expect(await here.cs('node', 'list')).toMatch(/typed +offline .*is not an ssh destination/);
  expect(existsSync(mark)).toBe(false);
});

test('a `command` that is not there', async () => {
  await expectQuickRefusal([...machines.sshd.flags(), '--command', 'no-such-cs'], 1, /`no-such-cs` is not found there/);
});

test('a cs of another protocol is refused, with both versions', async () => {
  const other = machines.there.file('newer-cs', "printf '\\ncs-tmux link protocol 99 version 9.0.0\\n'; cat\n");
  const cause = /runs cs 9\.0\.0 \(protocol 99\) and this is \S+ \(protocol 2\); upgrade the older/;
  await expectQuickRefusal([...machines.sshd.flags(), '--command', `sh ${other}`], 1, cause);
});

test('a host that never answers is shown as offline, and holds up nothing here', async () => {
  const { sshd } = machines;
  const caller = newWorld();
  const cable = await Cable.to(sshd);
  onTestFinished(() => cable.close());
  cable.state = 'silent';
  const args = JSON.stringify(sshd.args({ port: cable.port }));
  caller.config(`[nodes.asleep]\nssh = "box"\nssh_args = ${args}\ncommand = ${JSON.stringify(THIS_CS)}\n`);
  const remote = caller.run(['t', 'exec', '--node', 'asleep', '-t', 'any', 'true']);
  await until(() => cable.tries > 0);
  await caller.cs('t', 'list');
  expect(remote.exitCode).toBe(null);
  expectRefusal(await remote, 125, /cannot reach node "asleep": .*(timed out|no answer).*; check that/);
  expect(await caller.run(['inbox', '--json'])).toMatchObject({
    stdout: '[]',
    stderr: expect.stringContaining('node "asleep" is offline, so its surveys are missing'),
  });
  // It comes back unasked.
  cable.cut();
  await until(async () => (await caller.run(['inbox', '--json'])).stderr === '');
});

test('with no cs on the node, --install copies it, past a banner and to a Node that only a login finds', async () => {
  const { here } = machines;
  // The account's own shell may be one that reads no rc file for a command.
  const { there, sshd } = await ownNode(['ForceCommand exec bash -c "$SSH_ORIGINAL_COMMAND"']);
  const used = join(there.root, 'used');
  const bin = join(there.home, 'my node/bin');
  there.file(join(bin, 'node'), `#!/bin/sh\necho >>'${used}'\nexec '${process.execPath}' "$@"\n`, 0o755);
  const banner = `printf 'Welcome!\\n{"id": 1}\\n\\033[1mno newline'; echo 'You have mail.' >&2\n`;
  there.file(join(there.home, '.bashrc'), banner);
  const profile = join(there.home, '.bash_profile');
  there.file(profile, `${readFileSync(profile)}${banner}echo; PATH='${bin}':$PATH\n`);
  expect((await execa('ssh', [...sshd.args(), 'box', 'true'], { stdin: 'ignore' })).stdout).toContain('Welcome!');

  await expectQuickRefusal(
    sshd.flags(),
    1,
    /cs is not installed there; `cs node add bad --ssh box .*--install` copies/,
  );
  rmSync(used);
  expect(await here.json('node', 'add', 'fresh', ...sshd.flags(), '--install')).toMatchObject({ status: 'online' });
  onTestFinished(() => here.cs('node', 'remove', 'fresh'));
  expect(existsSync(used)).toBe(true);
  await here.open('sh', '--node', 'fresh');
  const exec = (command) => here.cs('t', 'exec', '--node', 'fresh', '-t', 'sh', command);
  expect(await exec('cat "$(command -v cs)"')).toContain(join(there.home, '.local/share/cs-tmux/bin/cs.cjs'));

  // Again, as an upgrade: the settings and the tab stay.
  await exec('KEPT=yes');
  await here.cs('node', 'add', 'fresh', '--install');
  expect(await exec('echo $KEPT')).toBe('yes');
});

test('a node with too old a Node says so', async () => {
  const { there, sshd } = await ownNode();
  there.file(join(there.home, 'bin/node'), '#!/bin/sh\necho v18.20.0\n', 0o755);
  there.file(join(there.home, '.bash_profile'), 'PATH=$HOME/bin:$PATH\n');
  await expectQuickRefusal([...sshd.flags(), '--install'], 1, /no Node 20\.19 or newer on its login PATH; install/);
});

test('add and remove leave the rest of the config as it was saved', async () => {
  const { sshd } = machines;
  const caller = newWorld();
  mkdirSync(join(caller.home, 'src'));
  const saved = '\ufeff# Mine.\r\nallow_dirs = ["~/src"]  # only here\r\n\r\n[presets.sh]\r\nharness = "terminal"\r\n';
  const file = caller.config(saved);
  await sshd.addTo(caller, 'mac');
  expect(readFileSync(file, 'utf8').replaceAll('\r\n', '')).not.toContain('\n');
  expect(await caller.json('node', 'list')).toMatchObject([
    { name: 'local', status: 'online' },
    { name: 'mac', status: 'online', ssh: 'box', guest: null },
  ]);
  expectRefusal(await caller.run(['node', 'add', 'mac', '--ssh', 'other']), 1, /exists with other settings/);
  expectRefusal(await caller.run(['node', 'add', 'local', '--ssh', 'box']), 2, /is this machine/);
  expectRefusal(await caller.run(['node', 'add', 'a.b', '--ssh', 'box']), 2, /name: must be 1 to 32 letters/);
  await caller.cs('node', 'remove', 'mac');
  expect(readFileSync(file, 'utf8')).toBe(saved);
  expectRefusal(await caller.run(['node', 'remove', 'mac']), 1, /no node "mac"/);
});

test("the user's own ConnectTimeout is honoured, for a slow proxy", async () => {
  const { here, sshd } = machines;
  const pipe = here.file(
    'pipe.cjs',
    `const socket = require('net').connect(${sshd.port}, '127.0.0.1'); process.stdin.pipe(socket).pipe(process.stdout);`,
  );
  const settings = here.file(
    'slow-config',
    `ConnectTimeout 40\nProxyCommand sh -c 'sleep 10; exec ${process.execPath} ${pipe}'\nInclude ${sshd.args()[1]}\n`,
  );
  onTestFinished(() => here.run(['node', 'remove', 'slow']));
  await here.cs('node', 'add', 'slow', '--ssh', 'box', '--command', THIS_CS, `--ssh-arg=-F${settings}`);
  expect(await here.cs('node', 'list')).toMatch(/slow +online/);
});
