import { expect, onTestFinished } from 'vitest';
import { expectNothingLeft, project } from '../runs/support.js';
import { until } from '../support/index.js';
import { newMark, playModel, turnsWith } from '../support/lab.mjs';
import { inMain } from '../tasks/support.js';
import { grantTrust, untrustedWorld } from './task-support.js';

/** A new repository, which no agent trusts yet. */
export function labProject(files = {}, env = {}) {
  return project(files, untrustedWorld({ CLAUDE_CODE_MAX_RETRIES: '0', ...env }));
}

/** As a person would: each agent is started there once, and told to trust it. */
export async function trust(world, ...agents) {
  for (const agent of agents) {
    await world.open('once', '--command', agent);
    await until(
      async () => {
        await grantTrust(world);
        return (await world.tab('once')).state === 'idle';
      },
      `${agent} to start`,
      120_000,
    );
    await world.cs('t', 'close', '-t', 'once');
  }
  return world;
}

/** An item whose conversations the model plays: `turns` first, and `otherwise` from then on. */
export function played(key, turns, otherwise = turns.at(-1), ...more) {
  const mark = newMark();
  onTestFinished(playModel(mark, turns, otherwise));
  return { key, mark, line: [`- [ ] Do ${key}, ${mark}.`, `key: ${key}`, ...more].join('\n  ') };
}

export const agentFlags = (...agents) => agents.flatMap((agent) => ['--agent', agent]);

/** Runs until the run is at rest, and returns what `--json` prints with `exitCode` and `stderr`. */
export async function runInLab(world, items, ...flags) {
  const file = world.file('TODO.md', items.map(({ line }) => line).join('\n'));
  const { stdout, stderr, exitCode } = await world.run(['run', file, '--check', 'sh check', '--json', ...flags]);
  return { ...JSON.parse(stdout), exitCode, stderr };
}

export const SANDBOXED = ['claude', 'codex'];
export const PREFLIGHT = 'This is a test before a run.';

export const writes = (key = 'one') => played(key, [`[[do echo ${key} >${key}]] [[say DONE: Do ${key}]]`]);

export async function expectRefusal(world, pattern, ...flags) {
  const item = writes();
  const { exitCode, error } = await runInLab(world, [item], ...flags);
  expect([exitCode, error?.message]).toEqual([1, expect.stringMatching(pattern)]);
  expect([turnsWith(item.mark), inMain(world, 'branch', '--list', 'cs/*'), (await world.json('report')).runs]).toEqual([
    [],
    '',
    [],
  ]);
  await expectNothingLeft(world);
}
