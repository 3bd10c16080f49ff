import { appendFileSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { split } from 'shlex';
import { expect, onTestFinished, test } from 'vitest';
import { CS, expectRefusal, newWorld, until } from '../support/index.js';
import { connectMcp } from '../support/mcp.mjs';
import { Cable } from '../support/sshd.mjs';
import { twoMachines } from './support.js';

const machines = twoMachines(async (machines) => {
  const { here, sshd } = machines;
  machines.cable = await Cable.to(sshd);
  await sshd.addTo(here, 'mac', { port: machines.cable.port });
  // As in a tab, the server is given a workspace, which the node does not have.
  machines.mcp = await connectMcp(here, { argv: [process.execPath, CS, 'mcp', '-C', here.work] });
  return async () => {
    await machines.mcp.close();
    machines.cable.close();
  };
});

const create = (more) => machines.mcp.call('create_subshell', { node: 'mac', harness: 'terminal', ...more });
const addToConfig = (toml) => appendFileSync(join(machines.here.home, '.config/cs-tmux/config.toml'), toml);

test('create, send, read, exec, restart, terminate and delete a shell on a node', async () => {
  const { there, mcp } = machines;
  expect(await mcp.call('list_nodes')).toMatchObject([
    { id: 'local', name: 'local', status: 'online' },
    { id: 'mac', name: 'mac', status: 'online' },
  ]);
  const { id, ...created } = await create({ name: 'build box', prompt: 'FIRST=entered' });
  expect(created).toEqual({ name: 'build box', promptDelivered: true });
  expect(await there.tab('build box')).toMatchObject({ session_id: id, workspace: there.home });

  const command = 'echo "$PWD $FIRST [$ONLY_HERE]"; (exit 5)';
  const { nextByte, ...ran } = await mcp.call('exec_in_terminal', { subshell_id: id, command });
  expect(ran).toMatchObject({ status: 'completed', exitCode: 5, output: `${there.home} entered []\n` });
  expect(await mcp.call('send_to_subshell', { id, text: 'echo sent-$((6 * 7))' })).toMatchObject({ ok: true });
  await until(async () => (await mcp.call('read_subshell_log', { id, from_byte: nextByte })).lines.includes('sent-42'));

  const slow = await mcp.call('exec_in_terminal', { id, command: 'read -r word; echo "got $word"', timeout_ms: 0 });
  await mcp.call('send_to_subshell', { id: 'build box', text: 'this' });
  expect((await mcp.call('wait', { handle: slow.handle })).output).toContain('got this');

  const listed = { id, nodeId: 'mac', access: 'owner', crossAgent: true, workingDir: there.home, status: 'running' };
  expect(await mcp.call('list_subshells')).toMatchObject([listed]);
  expect(await mcp.call('restart_subshell', { id })).toEqual({ id });
  await mcp.call('terminate_subshell', { id });
  expect(await mcp.call('get_subshell', { name: 'build box' })).toMatchObject({ ...listed, status: 'terminated' });
  await mcp.call('delete_subshell', { id });
  expect(await there.tab('build box')).toBeUndefined();
  expect(await mcp.refusal('get_subshell', { id })).toMatch(/no live terminal session matched/);
});

test("an id works after this machine's daemon has forgotten it, and a name here comes first", async () => {
  const { here, there, mcp } = machines;
  const far = await create({ name: 'twin' });
  const near = await here.open('twin');
  // A login that takes longer than a listing would wait.
  const profile = join(there.home, '.bash_profile');
  const quick = readFileSync(profile, 'utf8');
  there.file(profile, `${quick}sleep 2.5\n`);
  await here.killDaemon();
  const homeOf = async (id) => (await mcp.call('exec_in_terminal', { id, command: 'echo $HOME' })).output.trim();
  expect([await homeOf(far.id), await homeOf('twin')]).toEqual([there.home, here.home]);
  there.file(profile, quick);
  await there.open('twin');
  await mcp.call('delete_subshell', { id: near.session_id });
  expect(await mcp.refusal('delete_subshell', { id: 'twin' })).toMatch(
    /could mean \w+ on mac or \w+ on mac; use the id/,
  );
  await mcp.call('delete_subshell', { id: far.id });
  await mcp.call('delete_subshell', { id: 'twin' });
  expect(await mcp.call('list_subshells')).toEqual([]);
});

test('a preset starts an agent on its node, and ask_agent gets the reply', async () => {
  const { there, mcp } = machines;
  const args = JSON.stringify(split(there.standinCommand('far')).slice(1));
  addToConfig(`[presets.far]\nharness = "${process.execPath}"\nargs = ${args}\nnode = "mac"\n`);
  const { id, name } = await mcp.call('create_subshell', { preset: 'far' });
  await there.untilTab(name, { state: 'idle', agent: 'standin' });
  expect(await mcp.call('ask_agent', { id, text: '[[say Far away.]]' })).toMatchObject({ reply: 'Far away.' });
  await mcp.call('delete_subshell', { id });
});

test("the node's allow_dirs decides, whatever the caller's says", async () => {
  const { here, there, mcp } = machines;
  const allowed = join(there.home, 'src');
  mkdirSync(allowed);
  const file = join(here.home, '.config/cs-tmux/config.toml');
  const saved = readFileSync(file, 'utf8');
  onTestFinished(() => void [here.config(saved), there.config('')]);
  there.config('allow_dirs = ["~/src"]\n');

  here.config(`allow_dirs = ["/"]\n${saved}`);
  for (const working_dir of [undefined, '~/src/..', there.work])
    expect(await mcp.refusal('create_subshell', { node: 'mac', working_dir })).toContain(
      `outside allow_dirs (${allowed})`,
    );
  expectRefusal(await here.run(['t', 'new', '--node', 'mac']), 1, /outside allow_dirs.*on node "mac"/);

  here.config(`allow_dirs = []\n${saved}`);
  const { id } = await create({ working_dir: '~/src' });
  expect(await mcp.call('get_subshell', { id })).toMatchObject({ workingDir: allowed });
  await mcp.call('delete_subshell', { id });
});

test("on another's machine an agent has the access that was granted, and launches nothing", async () => {
  const { there, sshd } = machines;
  const guest = newWorld();
  await sshd.addGuest('pat');
  await guest.cs('node', 'add', 'host', ...sshd.flags({ key: 'pat' }));
  const mcp = await connectMcp(guest);
  onTestFinished(mcp.close);
  for (const name of ['view', 'edit', 'private']) await there.open(name, '-g', 'owned');
  onTestFinished(() => there.cs('t', 'close', '-g', 'owned'));
  for (const access of ['view', 'edit']) await there.cs('share', 'grant', 'pat', '-t', access, '--access', access);

  expect(await mcp.call('list_subshells')).toMatchObject(
    ['view', 'edit'].map((access) => ({ name: access, access, nodeId: 'host' })),
  );
  expect((await mcp.call('exec_in_terminal', { id: 'edit', command: 'echo yes' })).output).toBe('yes\n');
  expect(await mcp.refusal('exec_in_terminal', { id: 'view', command: 'true' })).toMatch(/may only view/);
  expect(await mcp.refusal('read_screen', { id: 'private' })).toMatch(/no live terminal session matched/);
  expect(await mcp.refusal('delete_subshell', { id: 'edit' })).toMatch(/a guest may not/);
  expect(await mcp.refusal('create_subshell', { node: 'host' })).toMatch(/only its owner launches/);
});

test('an offline node is listed as such, and its tabs are left out', async () => {
  const { here, cable, mcp } = machines;
  const { id } = await create({ name: 'far' });
  await here.open('near');
  cable.cut({ state: 'silent' });
  await until(async () => (await mcp.call('list_nodes'))[1].status === 'offline');
  expect(await mcp.call('list_subshells')).toMatchObject([{ name: 'near', nodeId: 'local' }]);
  expect(await mcp.refusal('get_subshell', { name: 'far' })).toMatch(/not reached, so not asked: mac/);
  cable.cut({ state: 'down' });
  expect(await mcp.refusal('get_subshell', { id })).toMatch(/cannot reach node "mac"/);
  cable.state = 'up';
  await until(async () => (await mcp.call('list_subshells')).length === 2);
});
