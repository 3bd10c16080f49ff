import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { until } from '../support/index.js';
import { labWorld, newMark, playModel, UNASKING_COMMANDS } from '../support/lab.mjs';
import { withCheckout } from '../teams/support.js';

const COMMANDS = {
  ...UNASKING_COMMANDS,
  opencode: 'opencode --auto',
  copilot: 'copilot --allow-all-tools --allow-all-paths',
  qwen: 'qwen --yolo',
  kimi: 'kimi --yolo',
  kilo: 'kilo --auto',
  opencode2: 'opencode2 --auto',
};

/** A world whose workspace is an empty folder that no agent trusts yet. */
export function untrustedWorld(env) {
  const world = labWorld(env);
  onTestFinished(() => world.destroy());
  world.work = join(world.root, 'project');
  mkdirSync(world.work);
  return world;
}

/** Says yes to each open dialog, for good where that is offered. */
export async function grantTrust(world) {
  for (const { id, options } of await world.json('dialog', 'list')) {
    const lasting = options.findIndex((option) => /remember/.test(option));
    const index = lasting >= 0 ? lasting : options.findIndex((option) => /^(Yes|Trust)/.test(option));
    await world.run(['dialog', 'answer', id, `${index + 1}`]);
  }
}

/** A new project, which each agent is told to trust once, as a person would. */
export const crewOfAgents = (agents, env) => addAgents(withCheckout(untrustedWorld(env)), agents);

export async function addAgents(world, agents) {
  for (const [name, agent] of Object.entries(agents)) {
    await world.open(name, '-g', 'crew', '--command', COMMANDS[agent] ?? agent);
    await until(
      async () => {
        await grantTrust(world);
        const { state, cwd } = await world.tab(name);
        return state === 'idle' || cwd !== world.work;
      },
      `${name} to start`,
      120_000,
    );
  }
  return world;
}

export function script(turns, otherwise) {
  const mark = newMark();
  onTestFinished(playModel(mark, turns, otherwise));
  return mark;
}
