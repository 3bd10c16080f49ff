import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { expectRefusal, until } from '../support/index.js';
import { rawReader } from '../support/reader.js';
import { Cable } from '../support/sshd.mjs';
import { running, twoMachines } from './support.js';

const machines = twoMachines(async (machines) => {
  machines.cable = await Cable.to(machines.sshd);
  await machines.sshd.addTo(machines.here, 'mac', { port: machines.cable.port });
  await machines.there.open('sh');
  return () => machines.cable.close();
});

const remote = (first, ...rest) => running(machines.here, [first, '--node', 'mac', ...rest]);
const numbers = (from, to) => Array.from({ length: to - from + 1 }, (_, at) => String(from + at));
const numbersIn = (text) => text.split('\n').filter((line) => /^\d+$/.test(line));

/** A shell command that waits until the test calls `open`. */
function gate(name) {
  const { there } = machines;
  return { wait: `until test -e ${join(there.root, name)}; do sleep 0.05; done`, open: () => there.file(name, '') };
}

test('a write whose answer is lost is typed once, and gets its id', async () => {
  const { there, cable } = machines;
  const reader = await rawReader(there, 'once');
  cable.loseAnswers();
  const write = remote('t', 'w', '-t', 'once', '--wait', 'abc');
  await reader.received(3);
  cable.cut();
  const { exitCode, stdout: id } = await write.done;
  expect(exitCode).toBe(0);
  await remote('t', 'w', '-t', 'once', '--wait', '.').done;
  expect(String(await reader.received(4))).toBe('abc.');
  expect((await there.json('queue', 'list', '--done', '-t', 'once')).messages).toMatchObject([{ id }, { text: '.' }]);
});

test('a new tab whose answer is lost is opened once', async () => {
  const { there, cable } = machines;
  cable.loseAnswers();
  const opening = remote('t', 'new', '--command', 'cat');
  await until(() => there.tab('cat'));
  cable.cut();
  expect(await opening.done).toMatchObject({ exitCode: 0, stdout: 'cat' });
  expect(await there.tab('cat-2')).toBeUndefined();
});

test.each([
  ['both ends see', false],
  ['the node does not notice', true],
])('an exec and a --follow carry on through a cut that %s', async (_, unnoticed) => {
  const { there, cable } = machines;
  const [middle, end] = [gate(`middle-${unnoticed}`), gate(`end-${unnoticed}`)];
  const [runs, printed] = [join(there.root, `runs-${unnoticed}`), join(there.root, `printed-${unnoticed}`)];
  const { nextByte } = await there.json('t', 'log', '-t', 'sh');
  const follow = remote('t', 'log', '-t', 'sh', '--follow', '--from-byte', String(nextByte));
  onTestFinished(() => void follow.done.kill());
  // More events than the node sends unacknowledged, so that the first try is stuck when the second arrives.
  const trickle = 'for n in $(seq 101 140); do echo $n; sleep 0.04; done';
  const steps = [
    `echo >>${runs}`,
    'seq 100',
    middle.wait,
    trickle,
    `: >${printed}`,
    end.wait,
    'seq 141 50000',
    '(exit 3)',
  ];
  const exec = remote('t', 'exec', '-t', 'sh', steps.join('; '));
  await until(() => [exec, follow].every((command) => numbersIn(command.printed).includes('100')));

  cable.loseAnswers();
  middle.open();
  await until(() => existsSync(printed));
  cable.cut({ unnoticed });
  end.open();
  expect(await exec.done).toMatchObject({ exitCode: 3, stderr: '', stdout: numbers(1, 50000).join('\n') });
  await until(() => follow.printed.includes('\n50000\n'));
  expect(numbersIn(follow.printed)).toEqual(numbers(1, 50000));
  expect(readFileSync(runs, 'utf8')).toBe('\n');
});

test("an ask gets its reply though the link, and then each machine's daemon, ends in the turn", async () => {
  const { here, there, cable } = machines;
  await there.standin('agent');
  const turn = gate('turn');
  const ask = remote('ask', 'agent', `[[do ${turn.wait}]] [[say Done.]]`);
  await until(() => there.prompts('agent').length > 0);
  cable.cut();
  await here.killDaemon();
  await there.killDaemon();
  turn.open();
  expect(await ask.done).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('Done.') });
  expect(there.prompts('agent')).toHaveLength(1);
});

test('a stream that is cut says what is known, and repeats nothing', async () => {
  const { here, there, cable } = machines;
  const reader = await rawReader(there, 'streamed');
  await here.cs('node', 'list');
  const stream = here.run(['t', 'w', '--node', 'mac', '-t', 'streamed', '--stdin'], { stdin: 'pipe' });
  stream.stdin.write('a');
  await reader.received(1);
  // This answer follows the chunk's.
  await here.cs('t', 'wait', '--node', 'mac', '-t', 'streamed');
  cable.loseAnswers();
  stream.stdin.write('b');
  await reader.received(2);
  cable.cut();
  expectRefusal(await stream, 255, /link to node "mac" broke: the stream was written up to its last chunk/);
  await here.cs('t', 'w', '--node', 'mac', '-t', 'streamed', '--wait', '.');
  expect(String(await reader.received(3))).toBe('ab.');
});

test('after 30 s each blocked command exits 255 with what is known, and the node goes on', async () => {
  const { here, there, cable } = machines;
  const reader = await rawReader(there, 'late');
  await there.open('held', '--command', 'cat');
  const end = gate('outage');
  const exec = remote('t', 'exec', '-t', 'sh', `echo 7; ${end.wait}; echo finished-$((1 + 1))`);
  const follow = remote('t', 'log', '-t', 'sh', '--follow');
  const waiting = remote('poke', 'held', '--wait', 'hello');
  await until(() => exec.printed.includes('7') && follow.printed.endsWith('\n7\n') && waiting.printed);
  cable.loseAnswers();
  const write = remote('t', 'w', '-t', 'late', 'abc');
  await reader.received(3);
  const [triesBefore, cutAt] = [cable.tries, Date.now()];
  cable.cut({ state: 'down' });

  expectRefusal(await remote('t', 'w', '-t', 'late', 'never').done, 1, /cannot reach node "mac"/);
  const lost = async ({ done }, known) => {
    const { exitCode, stderr } = await done;
    expect({ exitCode, stderr }).toEqual({ exitCode: 255, stderr: expect.stringMatching(known) });
    return stderr.match(known)[1];
  };
  await lost(write, /not back within 30 s: the message may or may not have been queued; check `cs queue list/);
  await lost(exec, /the command had started, and goes on without the link/);
  const id = await lost(waiting, /the message is stored there.*`cs queue wait (\w+) --node mac`/);
  const cursor = await lost(follow, /the log is kept there; go on with --from-byte (\d+)/);
  expect(Date.now() - cutAt).toBeGreaterThanOrEqual(30_000);
  // Without back-off it would be over a hundred.
  expect(cable.tries - triesBefore).toBeLessThan(30);

  end.open();
  cable.state = 'up';
  await there.untilScreen((await there.tab('sh')).pane, 'finished-2');
  expect(await here.cs('t', 'log', '--node', 'mac', '-t', 'sh', '--from-byte', cursor)).toBe('finished-2');
  expect(await here.json('queue', 'show', id, '--node', 'mac')).toMatchObject({ state: 'queued' });
  expect(String(reader.bytes())).toBe('abc');
});
