// For code that runs inside the lab (test/lab/README.md), where the real agents talk to the mock model.
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { until, World } from './world.mjs';

export const AGENTS = ['claude', 'codex', 'gemini'];
export const ALL_AGENTS = [...AGENTS, 'opencode'];

/** Its workspace is the directory that every agent already trusts. */
export function labWorld(env = {}) {
  if (!process.env.LAB_WORK) throw new Error('this must run inside the lab; use `npm run test:agents`');
  const world = new World({ work: process.env.LAB_WORK, env: { TMPDIR: process.env.TMPDIR, ...env } });
  mkdirSync(join(world.home, '.config'));
  // The agents' wrappers set the lab's HOME, which a `cs` run by an agent then inherits.
  for (const agent of ['opencode', 'kilo'])
    symlinkSync(join(process.env.HOME, '.config', agent), join(world.home, '.config', agent));
  world.env.XDG_CONFIG_HOME = join(world.home, '.config');
  world.env.XDG_DATA_HOME = join(world.home, '.local/share');
  world.env.XDG_STATE_HOME = join(world.home, '.local/state');
  return world;
}

const log = { events: [], bytes: 0 };

/** Only what is new is parsed: the log grows to many megabytes, and tests poll it. */
export function modelEvents() {
  const fresh = existsSync(process.env.LAB_LOG)
    ? readFileSync(process.env.LAB_LOG).subarray(log.bytes)
    : Buffer.alloc(0);
  const whole = fresh.subarray(0, fresh.lastIndexOf('\n') + 1);
  log.bytes += whole.length;
  log.events = log.events.concat(
    whole
      .toString()
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line)),
  );
  return log.events;
}

/** The log is shared by every test, so each marks its prompts with a word of its own. */
export const newMark = () => `k${Math.random().toString(36).slice(2, 9)}`;

/** Lets a turn with `[[await MARK]]` go on. */
export const release = (mark) => writeFileSync(join(dirname(process.env.LAB_LOG), mark), '');

/** Makes later turns with `[[await MARK]]` wait again. */
export const withhold = (mark) => rmSync(join(dirname(process.env.LAB_LOG), mark));

/** Scripts each conversation from its first prompt that holds `match`, until the returned function is called. */
export function playModel(match, turns, otherwise) {
  const file = join(dirname(process.env.LAB_LOG), `script.${newMark()}.json`);
  writeFileSync(`${file}.new`, JSON.stringify({ match, turns, otherwise }));
  renameSync(`${file}.new`, file);
  return () => rmSync(file, { force: true });
}

/** The turns whose prompt holds `mark`, each with its `end` once it has one. */
export function turnsWith(mark) {
  const events = modelEvents();
  const starts = events.filter(({ event, text }) => event === 'turn_start' && text.includes(mark));
  return starts.map((start) => ({
    ...start,
    end: events.find(({ event, turn }) => event === 'turn_end' && turn === start.turn),
  }));
}

export const untilTurns = (mark, count) =>
  until(() => turnsWith(mark).length >= count && turnsWith(mark), `${count} turns marked ${mark}`, 120_000);

/** Every request that the mock has had with `text` in it, as JSON. */
export const requestsWith = (text) =>
  readFileSync(join(process.env.LAB_ROOT, 'requests.jsonl'), 'utf8')
    .split('\n')
    .filter((line) => line.includes(text));

/** The words `MARK_WORD` in the conversation that has the most of them, in order and as often as the model saw them. */
export function wordsInConversation(mark) {
  const wordsOf = (request) => request.match(new RegExp(`(?<=${mark}_)[a-z0-9]+`, 'g')) ?? [];
  const withTools = requestsWith(`${mark}_`).filter((request) => request.includes('"tools":[{'));
  return withTools.map(wordsOf).reduce((most, words) => (words.length >= most.length ? words : most), []);
}

/**
 * The agent meets its vendor's usage limit until the returned function is called, and is told that it resets in
 * `seconds`. With a `mark`, only in the conversations that have that word.
 */
export function raiseLimit(agent, { mark, seconds = 3600, kind = 'hourly' } = {}) {
  const file = join(dirname(process.env.LAB_LOG), ['limit', agent, mark ?? []].flat().join('.'));
  const now = Math.ceil(Date.now() / 1000);
  writeFileSync(file, `${now + 3600} ${kind} ${now + seconds}`);
  return () => rmSync(file, { force: true });
}

/** Every request of the agent's that holds `mark` goes wrong in that way, until the returned function is called. */
export function raiseFault(agent, mark, kind) {
  const file = join(dirname(process.env.LAB_LOG), `fault.${agent}.${mark}`);
  writeFileSync(file, kind);
  return () => rmSync(file, { force: true });
}

/** For each agent, the directive for a tool call that it makes without asking. */
export const HARMLESS_CALL = {
  claude: '[[tool Bash {"command":"true"}]]',
  codex: '[[tool exec_command {"cmd":"true"}]]',
  gemini: '[[tool list_directory {"dir_path":"."}]]',
  opencode: '[[tool glob {"pattern":"*.none"}]]',
};

export const compactCommand = (agent) => (agent === 'gemini' ? '/compress' : '/compact');

/** As a person would: `cs` never sees the text. */
export async function personSubmits(world, name, text) {
  const { pane } = await world.tab(name);
  const hasDraft = async () => (await world.json('explain', name)).signals.composer === 'holds a draft';
  await world.tmux('set-buffer', '--', text, ';', 'paste-buffer', '-d', '-p', '-r', '-t', pane);
  await until(hasDraft, `${text} in the composer`);
  await until(async () => {
    if (!(await hasDraft())) return true;
    await world.tmux('send-keys', '-t', pane, 'Enter');
  }, `${text} to be submitted`);
}

/** Opencode interrupts on the second Escape, and loses count 5 s after any earlier one, even another turn's. */
export async function interrupt(world, agent, mark, name = 'A') {
  await world.cs('t', 'keys', '-t', name, 'Escape');
  if (agent !== 'opencode') return;
  const pressAgain = () => world.cs('t', 'keys', '-t', name, 'Escape').then(() => false);
  await until(() => turnsWith(mark)[0].end ?? pressAgain(), 'the turn to be interrupted');
}

export const NINE = [...ALL_AGENTS, 'copilot', 'qwen', 'pi', 'kimi', 'kilo'];

/** The lab's commands for the nine, of which opencode has two versions. */
export const EVERY_VERSION = [...NINE, 'opencode2'];

export const profileOf = (agent) => agent.replace('opencode2', 'opencode');

/** The commands that start agents so that they run things without asking. */
export const UNASKING_COMMANDS = {
  claude: 'claude --allowedTools=Bash',
  codex: 'codex --sandbox danger-full-access --ask-for-approval never',
  gemini: 'gemini --yolo',
};

/** The command that starts an agent so that it asks before it runs anything. Pi does that only with an extension. */
export function askingCommand(world, agent) {
  const confirming = `export default (pi) => pi.on('tool_call', async ({ toolName, input }, { ui }) =>
    toolName !== 'bash' || (await ui.confirm('Run it?', input.command)) ? undefined : { block: true });`;
  if (agent === 'pi') return `pi -e ${world.file('confirm.js', confirming)}`;
  return (
    { cline: 'cline --auto-approve false', cn: `cn --config ${process.env.HOME}/.continue/config.yaml` }[agent] ?? agent
  );
}
