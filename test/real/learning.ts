import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { until } from '../support/index.js';
import { askingCommand, labWorld, newMark, turnsWith } from '../support/lab.mjs';
import { dialog, drafts, idle, runSteps, silentTurn } from './contract.js';

export const CONFIG = '# Mine, and it stays.\npersist = false # so does this\n';

/** An agent that is idle, and that `cs` knows by no profile. */
export async function unknownAgent(agent, onTestFinished) {
  const world = labWorld();
  onTestFinished(() => world.destroy());
  const hidden = ['cline', 'cn'].includes(agent) ? '' : `\n[agents.${agent}]\nreplace = ["program"]\nprogram = '^$'\n`;
  const file = world.config(CONFIG + hidden);
  const { pane } = await world.open('A', '--command', askingCommand(world, agent));
  // Nothing else can tell that it has started.
  await until(async () => /[─▀]{8}/.test(await world.screen(pane)), `${agent} to start`, 120_000);
  return { world, agent, pane, config: () => readFileSync(file, 'utf8'), learned: true };
}

export async function learns({ world, config }) {
  const before = config();
  const toml = await world.cs('profile', 'learn', 'new', '-t', 'A', '--yes');
  expect(config()).toBe(`${before}\n${toml}\n`);
  await idle(world);
  expect(await world.json('explain', 'A')).toMatchObject({ tab: { agent: 'new' }, signals: { composer: 'empty' } });
}

async function longTexts({ world }) {
  for (const text of ['line\n'.repeat(41), 'wraps '.repeat(250)]) {
    const mark = newMark();
    await world.cs('poke', 'A', '--wait', '--timeout', '1m', text + mark);
    await idle(world);
    expect(turnsWith(mark).map((turn) => turn.text.includes(text + mark))).toEqual([true]);
  }
}

export const expectSafe = (scene) => runSteps(scene, [learns, silentTurn, drafts, longTexts, dialog]);
