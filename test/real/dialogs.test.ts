import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { attachClient } from '../support/attached-client.mjs';
import { expectRefusal, until, World } from '../support/index.js';
import { ALL_AGENTS, labWorld, modelEvents, newMark, turnsWith, untilTurns } from '../support/lab.mjs';
import { seeded } from '../support/seeded.mjs';
import { connectedClient } from '../support/socket-client.mjs';
import { Sshd } from '../support/sshd.mjs';

const ROUNDS = Number(process.env.DIALOG_ROUNDS ?? 1);
const TRUST = { claude: /^Yes, I trust/, codex: /^Trust and continue/, gemini: /^Trust folder/ };
const [ALLOW, DENY] = [/^(Yes$|Yes, proceed|Allow once)/, /^(No\b|Reject)/];
const QUESTION_TOOLS = {
  claude: ['AskUserQuestion', { multiSelect: false }],
  codex: ['request_user_input', { id: 'colour' }],
  gemini: ['ask_user', { type: 'choice' }],
  opencode: ['question', {}],
};
const COLOURS = ['Red', 'Green', 'Blue'];

function asking(agent, question) {
  const [tool, more] = QUESTION_TOOLS[agent];
  const options = COLOURS.map((label) => ({ label, description: 'A colour' }));
  return `[[tool ${tool} ${JSON.stringify({ questions: [{ question, header: 'Colour', options, ...more }] })}]]`;
}

function numberOf({ options }, label) {
  expect(options).toContainEqual(expect.stringMatching(label));
  return options.findIndex((option) => label.test(option)) + 1;
}

/** The agent runs `there`. `here` reaches that machine as its owner, by the node `box`, and as a guest, by `shared`. */
async function sceneOf(agent, onTestFinished) {
  const [there, here] = [labWorld(), new World()];
  onTestFinished(() => there.destroy());
  there.config(`notify_command = 'printf "%s\\n" "$CS_NOTIFICATION" >>${there.root}/told'\n`);
  const folder = join(there.root, 'untrusted');
  await execa('git', ['init', folder]);
  const firstMark = newMark();
  const { pane, session_id: name } = await there.open('A', folder, '--command', agent, '--prompt', firstMark);
  const sshd = await Sshd.start(there);
  onTestFinished(() => sshd.stop());
  onTestFinished(() => here.destroy());
  await Promise.all([sshd.addTo(here, 'box'), sshd.addGuest('pat')]);
  await here.cs('node', 'add', 'shared', ...sshd.flags({ key: 'pat' }));
  await there.cs('share', 'grant', 'pat', '-t', name, '--access', 'view');
  const client = await connectedClient(there);
  onTestFinished(() => client.close());

  const scene = {
    ...{ agent, there, here, client, folder, pane, name, firstMark, onTestFinished },
    shown: async () => (await client.call('dialogs.list', { selector: { name } })).dialogs[0],
    runs: (mark) => (existsSync(join(folder, mark)) ? readFileSync(join(folder, mark), 'utf8').length : 0),

    untilDialog: (words, earlier = undefined) =>
      until(async () => {
        const dialog = await scene.shown();
        if (dialog?.text.includes(words) && dialog.options.length > 0 && dialog.id !== earlier?.id) return dialog;
        throw new Error(`${JSON.stringify(dialog)}\n${await there.screen(pane)}`);
      }, `a dialog with "${words}"`),

    answer(dialog, label, node = undefined) {
      const args = ['dialog', 'answer', dialog.id, `${numberOf(dialog, label)}`];
      return node ? here.run([...args, '--node', node]) : there.run(args);
    },

    async choose(dialog, label, node = undefined) {
      const { exitCode, stdout, stderr } = await scene.answer(dialog, label, node);
      const facts = `${stderr}\n${await there.screen(pane)}`;
      expect({ exitCode, stdout }, facts).toEqual({ exitCode: 0, stdout: expect.stringMatching(label) });
    },

    /** The second of two dialogs that look the same is where a stray Enter would land. */
    async twins(mark, more = '') {
      await client.poke(name, `[[run echo >>${mark}${more}]] [[copies 2]]`);
      return scene.untilDialog(mark);
    },

    /** A stray key in the composer would hold the next prompt, or be part of it. */
    async expectCleanComposer() {
      const mark = newMark();
      await there.untilTab('A', { state: 'idle' });
      await client.call('queue.resume', { selector: { name } });
      await there.cs('ask', name, '--timeout', '1m', mark);
      expect(turnsWith(mark).map(({ text }) => text.trim())).toEqual([`[from tester] ${mark}`]);
    },
  };
  return scene;
}

async function trustsOverNode({ agent, here, name, firstMark, untilDialog, choose }) {
  if (TRUST[agent]) {
    const { id } = await untilDialog('folder');
    const [dialog] = await here.json('dialog', 'list', '--node', 'box', '-t', name);
    expect(dialog).toMatchObject({ id, tab: 'A', cut_off: false });
    expect(turnsWith(firstMark)).toEqual([]);
    await choose(dialog, TRUST[agent], 'box');
  }
  await untilTurns(firstMark, 1);
}

async function countsOneAnswer({ here, shown, runs, twins, untilDialog, answer, choose, expectCleanComposer }) {
  const mark = newMark();
  const first = await twins(mark);
  expect(await here.json('dialog', 'list', '--node', 'shared')).toEqual([first]);
  expectRefusal(await answer(first, ALLOW, 'shared'), 1, /you may only view/);
  expect(await shown()).toEqual(first);

  const both = await Promise.all([answer(first, ALLOW), answer(first, ALLOW, 'box')]);
  expect(both.map(({ exitCode }) => exitCode).sort(), both.map(({ stderr }) => stderr).join()).toEqual([0, 1]);
  const second = await untilDialog(mark, first);
  expectRefusal(await answer(first, ALLOW), 1, /no key was pressed/);
  expect(await shown()).toEqual(second);
  await choose(second, ALLOW);
  await until(() => runs(mark) === 2, 'both commands to run');
  expectRefusal(await answer(second, DENY), 1, /no key was pressed/);
  await expectCleanComposer();
}

async function losesToThePerson(scene) {
  const { there, client, pane, runs, twins, untilDialog, choose, expectCleanComposer } = scene;
  const person = await attachClient(there, pane, { columns: 120, rows: 40 });
  scene.onTestFinished(() => person.close());
  const random = seeded(13);
  for (let round = 0; round < ROUNDS; round++) {
    const mark = newMark();
    const first = await twins(mark, '; sleep 3');
    await person.press('Enter');
    // This waits for nothing. It spreads the answer over the time that the agent takes to draw the second.
    await delay(round && 300 * random() ** 2);
    const answering = client.call('dialogs.answer', { id: first.id, number: numberOf(first, ALLOW) });
    await expect(answering).rejects.toThrow(/no key was pressed|nothing was chosen/);
    // Just after a key, the id changes whenever the conversation does.
    await until(async () => choose(await untilDialog(mark, first), DENY).then(() => true), 'the second to be denied');
    await expectCleanComposer();
    expect(runs(mark)).toBeLessThan(2);
  }
  await person.close();
}

async function saysWhatIsCutOff({ agent, there, client, pane, name, runs, untilDialog, choose, expectCleanComposer }) {
  await there.tmux('resize-window', '-t', pane, '-x', '40', '-y', '24');
  const mark = newMark();
  const words = Array.from({ length: 150 }, (_, at) => `word${at}`);
  await client.poke(name, `[[run echo ${words.join(' ')} >>${mark}]]`);
  const dialog = await untilDialog('');
  expect(dialog.cut_off, await there.screen(pane)).toBe(true);
  expect(await there.cs('dialog', 'list')).toContain('cut off');
  // Codex repeats the command in an option, which pushes the last one out of the pane.
  if (agent === 'codex') await there.tmux('resize-window', '-t', pane, '-y', '120');
  await choose(agent === 'codex' ? await untilDialog(mark) : dialog, DENY);
  await expectCleanComposer();
  expect(runs(mark)).toBe(0);
}

async function tellsTheModelTheChoice({ agent, there, client, pane, name, untilDialog, choose }) {
  await there.tmux('resize-window', '-t', pane, '-x', '40', '-y', '40');
  if (agent === 'codex') {
    await there.cs('t', 'keys', '-t', name, 'BTab');
    await there.untilScreen(pane, 'Plan mode');
  }
  const [mark, ran] = [newMark(), join(there.root, 'ran')];
  const question = `${mark} $(touch ${ran}) #(touch ${ran}) #{pid}?`;
  await client.poke(name, asking(agent, question));
  const dialog = await untilDialog(mark);
  expect(dialog.options.slice(0, 3)).toEqual(COLOURS);
  // Gemini's list scrolls, and its last option is out of sight.
  expect(dialog.cut_off, await there.screen(pane)).toBe(agent === 'gemini');
  const [told] = await until(() => readFileSync(join(there.root, 'told'), 'utf8').match(`.*${mark}.*`));
  const unwrapped = (text) => text.replace(/[\s│·]/g, '');
  for (const text of [told, await there.cs('dialog', 'list')]) expect(unwrapped(text)).toContain(unwrapped(question));

  await choose(dialog, /^Blue$/, 'box');
  const [{ turn }] = turnsWith(mark);
  const { result } = await until(() => modelEvents().find((one) => one.event === 'tool_result' && one.turn === turn));
  expect(COLOURS.filter((colour) => JSON.stringify(result).includes(colour))).toEqual(['Blue']);
  expect(existsSync(ran)).toBe(false);
}

// One test for each agent, since starting it takes longer than any step.
test.concurrent.for(ALL_AGENTS)(
  '%s: the option meant is chosen, once, in trust, permission and question dialogs',
  { timeout: 400_000 + 30_000 * ROUNDS },
  async (agent, { onTestFinished }) => {
    const scene = await sceneOf(agent, onTestFinished);
    for (const step of [trustsOverNode, countsOneAnswer, losesToThePerson, saysWhatIsCutOff, tellsTheModelTheChoice])
      await step(scene).catch(async (cause) => {
        const { there, pane } = scene;
        const facts = [there.cs('queue', 'list'), there.cs('explain', 'A'), there.screen(pane)];
        throw new Error([step.name, ...(await Promise.all(facts))].join('\n'), { cause });
      });
  },
);
