import { execSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { execa } from 'execa';
import { labWorld, newMark, turnsWith } from '../support/lab.mjs';
import { inWorld, median, medians, wholeProcess } from './measure.mjs';

const ROUNDS = 31;
const WARM_UP = newMark();
const ONE_SHOT = { claude: ['-p'], codex: ['exec', '--skip-git-repo-check'] };

/** Where each agent keeps its transcripts, and what marks the end of a turn in one. */
const RECORDS = { claude: ['.claude/projects', '"turn_duration"'], codex: ['.codex/sessions', '"task_complete"'] };

const SPINNER = /^[⠁-⣿] /;

/** Node's start, the typing, and the agent's own time to record the turn's end: first blind, then with the looks that `cs` needs. */
async function floorsOfAsk(world, agent) {
  const [folder, ending] = RECORDS[agent];
  const sessions = join(process.env.HOME, folder);
  const files = readdirSync(sessions, { recursive: true }).filter((file) => file.endsWith('.jsonl'));
  const transcript = files
    .map((file) => join(sessions, file))
    .find((file) => readFileSync(file, 'utf8').includes(WARM_UP));
  const turns = () => readFileSync(transcript, 'utf8').split(ending).length;
  const { pane } = await world.tab('A');
  const paste = `set-buffer hello \\; paste-buffer -p -t ${pane}`;
  const enter = `send-keys -t ${pane} Enter`;
  const look = `display-message -p -t ${pane} '#{pane_title}' \\; capture-pane -pe -t ${pane}`;
  const inTurn = (...calls) =>
    execSync(calls.map((call) => `tmux -u -S ${world.socket} ${call}`).join(' && '), { env: world.env }).toString();

  async function ask(...calls) {
    const before = turns();
    wholeProcess(world, process.execPath, ['-e', '0'])();
    inTurn(...calls);
    while (turns() === before) await delay(2);
  }
  return [
    () => ask(`${paste} \\; ${enter}`),
    async () => {
      await ask(look, paste, look, enter);
      while (SPINNER.test(inTurn(look)));
    },
  ];
}

async function againstOneShot(world, agent) {
  const options = { env: world.env, extendEnv: false, cwd: world.work, stdin: 'ignore' };
  const tasks = [() => world.cs('ask', 'A', 'hello'), () => execa(agent, [...ONE_SHOT[agent], 'hello'], options)];
  tasks.push(...(await floorsOfAsk(world, agent)));
  const [value, baseline, floor, looking] = await medians(ROUNDS, tasks, () => world.cs('t', 'wait', 'A'));
  const against = `\`${agent} ${ONE_SHOT[agent][0]}\``;
  return [
    { measure: `\`cs ask\`, whole process, ${agent}`, value, baseline, against, target: 0.9 },
    { measure: 'Its floor: Node, then a blind paste and Enter', value: floor, baseline, against },
    { measure: 'The same with a look before each, and at the end', value: looking, baseline, against },
  ];
}

async function receiptAfterTurn(world, agent) {
  const lags = [];
  for (let round = 0; round < ROUNDS; round++) {
    const mark = newMark();
    const { messages } = await world.json('ask', 'A', `${mark} [[sleep ${500 + 37 * round}]]`);
    lags.push(Date.parse(messages[0].finished_at) - turnsWith(mark)[0].end.time);
  }
  return [{ measure: `End of a turn to its receipt, ${agent}`, value: median(lags), target: 250 }];
}

export default async function* () {
  for (const [agent, measure] of Object.entries({
    claude: againstOneShot,
    codex: againstOneShot,
    opencode: receiptAfterTurn,
  }))
    yield* await inWorld(labWorld(), async (world) => {
      await world.open('A', '--command', agent);
      await world.cs('ask', 'A', WARM_UP);
      return measure(world, agent);
    });
}
