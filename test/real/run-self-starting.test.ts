// An agent's own goals and timers would start turns after its sign-off, which nobody reads.
import { expect, test } from 'vitest';
import { statesOf } from '../runs/support.js';
import { requestsWith, turnsWith } from '../support/lab.mjs';
import { labProject, played, runInLab, trust } from './run-support.js';

const PERMISSIONS = ['confined', 'own', 'all'];
const ASKS = '[[say BLOCKED: Which database?]]';

/** Runs a task that makes `call` and signs off, and returns all that the model was sent for it. */
async function sentInRun(command: string, permissions: string, call = '') {
  const world = await trust(labProject(), command.split(' ')[0]);
  const item = played('one', [`${call} ${ASKS}`], `[[sleep 300]] ${ASKS}`);
  const run = await runInLab(world, [item], '--agent', command, '--permissions', permissions, '--time-limit', '90s');
  expect([statesOf(run), turnsWith(item.mark).length], run.stderr).toEqual([{ one: 'needs-you (blocked)' }, 1]);
  return requestsWith(item.mark).join('\n');
}

/** A tool is offered in full, or by name in claude's or qwen's list of those that the model can load. */
const offered = (sent: string, tools: string[]) =>
  tools.filter((tool) => [`"name":"${tool}"`, `\\n${tool}\\n`, `- \\"${tool}\\":`].some((form) => sent.includes(form)));

test.for(PERMISSIONS)("codex can set no goal under %s, and keeps the person's --config", async (permissions) => {
  const call = '[[tool create_goal {"objective":"finish the task"}]]';
  const sent = await sentInRun('codex --config model=own-model', permissions, call);
  expect(sent).toContain('"model":"own-model"');
  expect(sent).toContain('unsupported call: create_goal');
});

test.for(PERMISSIONS)("claude has no timer under %s, and keeps the person's --disallowedTools", async (permissions) => {
  const sent = await sentInRun('claude --disallowedTools WebSearch', permissions);
  expect(offered(sent, ['ScheduleWakeup', 'CronCreate', 'Monitor', 'WebSearch', 'WebFetch'])).toEqual(['WebFetch']);
});

test.for([
  ['qwen --exclude-tools glob', 'own', ['cron_create', 'loop_wakeup', 'glob'], 'web_fetch'],
  ['qwen --exclude-tools glob', 'all', ['cron_create', 'loop_wakeup', 'propose_goal', 'glob'], 'web_fetch'],
  ['copilot --experimental --excluded-tools glob', 'own', ['manage_schedule', 'glob'], 'grep'],
  ['kilo', 'own', ['schedule_wakeup'], 'grep'],
  ['kilo', 'all', ['schedule_wakeup'], 'grep'],
] as const)('%s has no timer under %s', async ([command, permissions, gone, kept]) => {
  expect(offered(await sentInRun(command, permissions), [...gone, kept])).toEqual([kept]);
});

test('kimi is refused a timer', async () => {
  const sent = await sentInRun('kimi', 'all', '[[tool CronCreate {"cron":"0 0 1 6 *","prompt":"Go on."}]]');
  expect(sent).toContain('Cron scheduling is disabled');
});
