import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { attachClient, Terminal } from '../support/attached-client.mjs';
import { CS, expectRefusal, until, World } from '../support/index.js';
import { connectMcp } from '../support/mcp.mjs';
import { ARMED, attach, PROMPT_SHOWN, survey, untilOpen } from './support.js';

let world;
let pane;

beforeAll(async () => {
  // Ink alone would draw nothing under CI=true.
  world = new World({ env: { CI: 'true' } });
  ({ pane } = await world.open('A', '--command', 'cat'));
});
afterAll(() => world.destroy());

describe('with no client', () => {
  test('it fails, and says how to wait', async () => {
    expectRefusal(await survey(world, 'Anyone?'), 1, /no live terminal session matched.*--park/);
  });

  test('bad input is a usage error', async () => {
    const options = (count) => Array.from({ length: count }, (_, at) => `--option=o${at}`);
    const run = (args, input?) => world.run(['t', 'survey', '-t', 'A', ...args], { input });
    expectRefusal(await run(['body']), 2, /1 to 4 options, not 0/);
    expectRefusal(await run([...options(5), 'body']), 2, /1 to 4 options, not 5/);
    expectRefusal(await run([...options(1), ' \n']), 2, /body is empty/);
    expectRefusal(await run([...options(1), '--stdin'], ''), 2, /body is empty/);
    expectRefusal(await run([...options(1), '--stdin'], 'x'.repeat(300_000)), 2, /over the limit/);
    expectRefusal(await run([...options(1), '--stdin', 'body'], 'x'), 2, /twice/);
    expectRefusal(await run(['--option=', 'body']), 2, /is empty/);
    expectRefusal(await world.run(['t', 'survey', '--option=a', 'body']), 2, /no tab is named/);
  });

  test('--timeout and --max-hold close it', async () => {
    expectRefusal(await survey(world, 'Late?', '--park', '--timeout', '300ms'), 124, /nobody answered/);
    expectRefusal(await survey(world, 'Late?', '--park', '--max-hold', '300ms'), 4, /nobody answered/);
    await untilOpen(world, 0);
  });

  test('a parked survey is listed and answered through the inbox, once', async () => {
    const caller = survey(world, 'Parked?', '--park', '--title', 'T', '--from', 'cron', '--json');
    const [open] = await untilOpen(world, 1);
    expect(open).toMatchObject({ title: 'T', body: 'Parked?', options: ['Yes', 'No'], from: 'cron', tab: 'A' });
    expect(await world.cs('inbox')).toMatch(new RegExp(`${open.id} +cron +A +T +\\[1\\] Yes +\\[2\\] No`));
    expectRefusal(await world.run(['inbox', 'answer', open.id, '3']), 2, /no option 3.*1 \(Yes\), 2 \(No\)/);
    expect(await world.cs('inbox', 'answer', open.id, '2')).toBe('No');
    expect(JSON.parse((await caller).stdout)).toEqual({ outcome: 'answered', label: 'No', index: 2, followup: null });
    expectRefusal(await world.run(['inbox', 'answer', open.id, '1']), 1, /already answered/);
    expectRefusal(await world.run(['inbox', 'answer', 'nope', '1']), 1, /no survey "nope"/);
  });

  test('a bare `cs inbox` on a terminal answers there, and leaves the rest open on q', async () => {
    const first = survey(world, 'First?', '--park');
    await untilOpen(world, 1);
    survey(world, 'Second?', '--park');
    await untilOpen(world, 2);
    const terminal = await Terminal.open(world, [
      'sh',
      '-c',
      '"$0" "$1" inbox; echo "left $?"; cat',
      process.execPath,
      CS,
    ]);
    onTestFinished(() => terminal.close());
    await terminal.shows(ARMED);
    await terminal.press('2');
    expect((await first).stdout).toBe('No');
    await terminal.shows(/Second\?[^❯]*❯/);
    await terminal.press('q');
    await terminal.shows('left 0');
    expect(await world.json('inbox')).toMatchObject([{ body: 'Second?' }]);
  });

  test('closing its tab fails the caller', async () => {
    await world.open('B', '--command', 'cat');
    const caller = world.run(['t', 'survey', 'B', '--option', 'Yes', '--park', 'Gone?']);
    await until(async () => (await world.json('inbox')).some(({ tab }) => tab === 'B'));
    await world.cs('t', 'close', '-t', 'B');
    expectRefusal(await caller, 1, /"B" was closed before anyone answered/);
  });
});

describe('with a client', () => {
  let person;
  beforeAll(async () => {
    person = await attachClient(world, pane);
  });
  afterAll(() => person.close());

  async function answer(caller, ...keys) {
    await person.shows(ARMED);
    await person.press(...keys);
    const result = await caller;
    await person.hides('┌');
    return result;
  }

  test('$(...) holds the label and nothing else', async () => {
    const script =
      'answer=$("$0" "$1" t survey -t A --option Yes --option "Not  now" Ship?); printf "[%s] %s" "$answer" $?';
    const shell = execa('bash', ['-c', script, process.execPath, CS], {
      env: world.env,
      extendEnv: false,
      cwd: world.work,
    });
    expect(await answer(shell, '2')).toMatchObject({ stdout: '[Not  now] 0', stderr: '' });
  });

  test('arrows and Enter choose, and Esc dismisses', async () => {
    expect(await answer(survey(world, 'Which?'), 'Down', 'Down', 'Up', 'Enter')).toMatchObject({
      stdout: 'No',
      exitCode: 0,
    });
    expectRefusal(await answer(survey(world, 'Which?'), 'Escape'), 3, /dismissed/);
  });

  test('the body is rendered in colour, and scrolls', async () => {
    const filler = Array.from({ length: 40 }, (_, at) => `- item ${at}`).join('\n');
    const body = `## Plan\n\n**bold** and \`code\`\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n${filler}\n\nThe end.`;
    const caller = survey(world, body, '--title', 'Review', '--from', '@@Lead');
    const screen = await person.shows(ARMED);
    expect(screen).toMatch(/Review.*\n.*@@Lead asks in A[\s\S]*Plan[\s\S]*bold and code[\s\S]*1 │ 2[\s\S]*• item 0/);
    expect(screen).toMatch(/1-2 answer.*scroll.*esc dismiss/);
    expect(screen).not.toMatch(/The end|##|\*\*/);
    expect(await person.screen({ ansi: true })).toMatch(/38;5;32mcode/);
    await person.press('End');
    await person.shows('The end.');
    await person.resize(40, 12);
    expect(await person.shows('pgdn more')).toMatch(/Review[\s\S]*\[1\] Yes[\s\S]*\[2\] No[\s\S]*esc dismiss/);
    await person.resize(80, 24);
    await answer(caller, '1');
  });

  test('escapes and formats stay text', async () => {
    const ran = join(world.root, 'ran');
    const hostile = (label) => `${label} #(touch ${ran}) #{pid}\x1b[2J\x1b]2;owned\x07\x1b[31m\x9b0m;`;
    const caller = survey(world, hostile('body'), '--title', hostile('title'), '--option', hostile('option'));
    const screen = await person.shows(ARMED);
    for (const label of ['title', 'body', 'option']) expect(screen).toContain(`${label} #(touch ${ran}) #{pid};`);
    expect(await person.screen({ ansi: true })).not.toContain('\x1b[31m');
    expect((await answer(caller, '3')).stdout).toBe(hostile('option'));
    expect(existsSync(ran)).toBe(false);
  });

  test('someone typing digits without a pause answers nothing', async () => {
    // The outer tmux types by itself, so a busy test process cannot leave a gap.
    const burst = Array.from({ length: 80 }, () => ['send-keys', '1', ';', 'run-shell', '-d', '0.05', ';']).flat();
    const typing = person.tmux(...burst, 'send-keys', 'Enter');
    await person.shows('11');
    const caller = survey(world, 'Sure?');
    await typing;
    await world.untilScreen(pane, '1'.repeat(80));
    expect((await answer(caller, '2')).stdout).toBe('No');
  });

  test('nor do keys that go on after it has opened, or a paste', async () => {
    const caller = survey(world, 'Sure?');
    await person.shows(ARMED);
    const burst = ['1', 'Enter', '1', 'Escape', '1'].flatMap((key) => [
      ';',
      'run-shell',
      '-d',
      '0.1',
      ';',
      'send-keys',
      key,
    ]);
    await person.tmux('send-keys', 'x', ...burst, ...burst);
    await person.shows(ARMED);
    await person.paste('1\n');
    await person.hides(ARMED);
    expect((await answer(caller, '2')).stdout).toBe('No');
  });

  test('several come in order, and a doubled key answers only the first', async () => {
    const first = survey(world, 'First?');
    await untilOpen(world, 1);
    const second = survey(world, 'Second?');
    await person.shows(/1 more waiting[\s\S]*First\?[\s\S]*❯/);
    await person.tmux('send-keys', '1', ';', 'run-shell', '-d', '0.1', ';', 'send-keys', '1');
    expect((await first).stdout).toBe('Yes');
    expect(await person.shows('Second?')).not.toContain('more waiting');
    expect((await answer(second, '2')).stdout).toBe('No');
  });

  test('a follow-up is written to a numbered file, whose path is printed', async () => {
    const dir = join(world.root, 'team');
    mkdirSync(dir);
    world.file(join(dir, 'followups/followup-a%2Fb-A-1.md'), 'earlier');
    const cases = [
      [['--followup'], join(world.work, 'followups/followup-a%2Fb-A-1.md')],
      [['--followup-dir', dir], join(dir, 'followups/followup-a%2Fb-A-2.md')],
    ];
    for (const [flags, path] of cases) {
      const caller = survey(world, 'Which way?', '--from', 'a/b', ...flags);
      await person.shows(/❯[\s\S]*\[F\]/);
      await person.type('fNeither 1\rnor 2\x1b\r');
      expect(await caller).toMatchObject({ exitCode: 0, stdout: path });
      expect(readFileSync(path, 'utf8')).toMatch(/## Question\n\nWhich way\?\n[\s\S]*## Answer\n\nNeither 1\nnor 2\n$/);
      await person.hides('┌');
    }
  });

  test('with no option it asks for free text, and Esc on an empty answer dismisses it', async () => {
    const ask = () => world.run(['t', 'survey', 'A', '--followup-dir', world.root, 'Which name?']);
    const answered = ask();
    await person.shows(/Which name\?[\s\S]*Your answer/);
    await person.type('x');
    await person.press('C-s');
    expect(readFileSync((await answered).stdout, 'utf8')).toMatch(/Which name\?\n\n## Answer\n\nx\n$/);
    await person.hides('┌');

    const dismissed = ask();
    await person.shows(/Your answer[\s\S]*esc dismiss/);
    await person.press('Escape');
    expect((await dismissed).exitCode).toBe(3);
    await person.hides('┌');
  });

  test.each([
    ['SIGKILL', undefined],
    ['SIGINT', 130],
  ])('%s to the caller closes it', async (signal, exitCode) => {
    const caller = survey(world, 'Still there?');
    await person.shows('Still there?');
    caller.kill(signal);
    await person.hides('┌');
    expect((await caller).exitCode).toBe(exitCode);
    expect(await world.json('inbox')).toEqual([]);
  });

  test('the caller and the popup carry on through a killed and a stopped daemon', async () => {
    const caller = survey(world, 'Survive?');
    const [before] = await untilOpen(world, 1);
    await person.shows(ARMED);
    await world.killDaemon();
    await world.cs('daemon', 'stop');
    expect(await world.json('inbox')).toEqual([before]);
    expect(await answer(caller, '1')).toMatchObject({ exitCode: 0, stdout: 'Yes' });
  });

  test('it waits behind Rich Prompt', async () => {
    await world.cs('prompt', 'A');
    const caller = survey(world, 'Behind?');
    expect(await person.shows('1 survey waiting')).toContain(PROMPT_SHOWN);
    await person.press('Escape');
    expect((await answer(caller, '1')).stdout).toBe('Yes');
  });

  test('it waits behind another popup, shows on each client, outlives a detach, and the first answer wins', async () => {
    const popup = world.tmux('display-popup', '-c', person.name, '-E', 'echo somebody else; read line');
    await person.shows('somebody else');
    const caller = survey(world, 'Both?');
    const other = await attach(world, pane);
    await other.shows(ARMED);
    expect(await person.screen()).toContain('somebody else');
    await world.tmux('detach-client', '-t', other.name);
    await person.press('Enter');
    await popup;
    await person.shows(ARMED);
    const back = await attach(world, pane);
    await back.shows(ARMED);
    await back.press('2');
    expect((await caller).stdout).toBe('No');
    await person.hides('┌');
  });

  test('ask_human outlasts its call, and ends with its server', async () => {
    const mcp = await connectMcp(world);
    onTestFinished(() => mcp.close());
    const question = { body: 'From an agent?', options: ['Yes', 'No'], timeout_ms: 1 };
    expect(await mcp.refusal('ask_human', { ...question, options: [] })).toMatch(/1 to 4/);
    const { status, handle } = await mcp.call('ask_human', question);
    expect(status).toBe('timed_out');
    const result = await answer(mcp.call('wait', { handle }), '2');
    expect(result).toEqual({ status: 'completed', outcome: 'answered', label: 'No', index: 2, followup: null });

    await mcp.call('ask_human', question);
    await person.shows('From an agent?');
    await mcp.close();
    await person.hides('┌');
  });
});
