import { expect, onTestFinished, test } from 'vitest';
import { onTerminal, twoMachines } from '../nodes/support.js';
import { currentRun, item, listOf, project, runOf, statesOf, untilAtRest } from '../runs/support.js';
import { openDash } from '../support/dashboard.mjs';
import { until } from '../support/index.js';
import { inMain } from '../tasks/support.js';

const IGNORED = 'Keys count again after a pause.';

/** A task's keys count only after a pause. Until then a hint is all grey, and then its key stands out. */
async function pressWhenArmed(terminal, hint) {
  const armed = new RegExp(hint.replace(' ', '\\x1b\\[[\\d;]+m '));
  await until(async () => armed.test(await terminal.screen({ ansi: true })), `"${hint}" to count`);
  await terminal.press(hint[0]);
}
const COLOURED = { env: { NO_COLOR: '' } };

test('the inbox replies, accepts without freezing, drops and skips, and stray keys do none of that', async () => {
  const world = project();
  const gate = `${world.root}/gate`;
  const hostile = `\x1b]0;owned\x07\x1b[2J${'w'.repeat(300)}`;
  const steps = Array.from({ length: 40 }, (_, at) => `step ${at + 1}`);
  const file = listOf(
    world,
    item(world, 'asks', undefined, { says: 'BLOCKED: Which database?', more: [hostile, ...steps] }),
    item(world, 'idle', 'true', { more: [`check: until test -e ${gate}; do sleep 0.1; done`] }),
    item(world, 'unwanted', 'true'),
    item(world, 'later', 'true'),
  );
  const before = statesOf(await runOf(world, file, '-j', '4'));
  expect(await world.run(['inbox', '--json'])).toMatchObject({
    stdout: '[]',
    stderr: expect.stringMatching(/^cs: 4 tasks need you in the run todo; `cs report` in \S+ shows them$/),
  });

  const terminal = await onTerminal(world, ['inbox'], COLOURED);
  await terminal.shows(/asks has a question[\s\S]*3 more waiting[\s\S]*Which database\?[\s\S]*Do asks\.[\s\S]*w{77}/);
  expect(await terminal.screen()).not.toContain('a accept');
  expect(await terminal.tmux('display-message', '-p', '#{pane_title}')).not.toContain('owned');
  await terminal.press('End');
  await terminal.shows('step 40');
  await pressWhenArmed(terminal, 'r reply');
  await terminal.paste('SQLite.\n[[say DONE: Use SQLite]]');
  await terminal.shows('Use SQLite');
  await terminal.press('C-s');

  await terminal.shows('idle changed nothing');
  for (const stray of [() => terminal.type('ay\r'), () => terminal.type('xyy\r'), () => terminal.paste('ay')]) {
    await pressWhenArmed(terminal, 'r reply');
    await terminal.shows('ctrl+s send');
    await terminal.press('Escape');
    await terminal.hides('ctrl+s send');
    await stray();
    await terminal.shows(IGNORED);
  }
  await terminal.hides(IGNORED);
  expect(statesOf(await currentRun(world)).idle).toBe(before.idle);
  await pressWhenArmed(terminal, 'a accept');
  await pressWhenArmed(terminal, 'y accept');
  await terminal.shows('Its check is running');
  await terminal.press('s');

  await terminal.shows('unwanted changed nothing');
  world.file(gate, '');
  await terminal.shows('idle has landed.');
  await pressWhenArmed(terminal, 'x drop');
  await terminal.shows('Drop it?');
  await pressWhenArmed(terminal, 'y drop');
  await terminal.shows('later changed nothing');
  await pressWhenArmed(terminal, 's skip');
  await terminal.shows(/asks has your reply[\s\S]*idle has landed[\s\S]*unwanted was dropped[\s\S]*\[exit 0\]/);
  expect(statesOf(await untilAtRest(world))).toMatchObject({
    asks: 'landed',
    idle: 'landed',
    unwanted: expect.stringMatching(/^dropped/),
    later: before.later,
  });
});

test('the dashboard shows a run at rest once, answers its task, and merges its branch from anywhere', async () => {
  const world = project();
  const asks = item(world, 'asks', undefined, { says: 'BLOCKED: Which database?' });
  await runOf(world, listOf(world, asks, item(world, 'next', undefined, { more: ['after: asks'] })));
  const terminal = await openDash({ env: world.env, work: world.home }, COLOURED);
  onTestFinished(() => terminal.close());
  const screen = await terminal.shows('Run todo: 1 needs you, 1 waiting, 0 landed · t answers');
  expect(screen).not.toContain('Pool');

  await terminal.press('t');
  await pressWhenArmed(terminal, 'r reply');
  await terminal.type('SQLite. [[say DONE: Use SQLite]]\x13');
  await terminal.shows(/No more tasks[\s\S]*asks has your reply/);
  await terminal.press('Escape');
  await terminal.shows(/cs 0 tabs[\s\S]*Run todo: 2 landed · not merged/);

  await terminal.press('b');
  await terminal.shows(/todo +ready/);
  await terminal.press('c');
  await terminal.shows("todo is a run's branch");
  await terminal.press('Enter');
  await terminal.shows('+next');
  await terminal.press('m', 'y');
  await terminal.shows('Merged todo.');
  expect(inMain(world, 'show', 'HEAD:next')).toBe('next');
  await terminal.press('Escape');
  await terminal.shows('Run todo: 2 landed · merged');
  await terminal.press('q');
  await until(async () => (await terminal.tmux('display-message', '-p', '#{pane_dead}')) === '1', 'it to exit');
});

const machines = twoMachines(async ({ here, sshd }) => void (await sshd.addTo(here, 'far')));

test("a node's task is answered in the inbox, and its held run shows on the dashboard", async () => {
  const { here, there } = machines;
  const red = `${there.root}/red`;
  project({ check: `test ! -e ${red}` }, there);
  await runOf(there, listOf(there, item(there, 'asks', undefined, { says: 'BLOCKED: Which database?' })));
  expect((await here.run(['inbox'])).stderr).toContain('1 task needs you in the run todo; `cs report --node far -C');

  there.file(red, '');
  const terminal = await onTerminal(here, ['inbox', '--node', 'far'], COLOURED);
  await terminal.shows('Run todo in far:');
  await pressWhenArmed(terminal, 'r reply');
  await terminal.type('SQLite. [[say DONE: Use SQLite]]\x13');
  await terminal.shows(/asks has your reply[\s\S]*\[exit 0\]/);

  const dash = await openDash(here);
  onTestFinished(() => dash.close());
  await dash.shows(/Run todo on far is held[\s\S]*todo: The run is held[\s\S]*→ mend that/);
});
