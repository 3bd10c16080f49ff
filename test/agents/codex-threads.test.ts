import { closeSync, openSync, utimesSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { codex } from '../../src/agents/codex/driver.js';
import { newWorld } from '../support/index.js';

const [OWN, OTHERS] = ['01a2cb3a-a678-7fa1-a7b5-00f8f4f96c09', '01a2cb3a-a678-7fa1-a7b5-00f8f4f96c10'];

test("another codex's conversation, which this one only reads, is not taken for its own", async () => {
  const world = newWorld();
  const [own, others] = [OWN, OTHERS].map((id) => world.file(`sessions/rollout-2026-01-01-${id}.jsonl`, '{}\n'));
  utimesSync(own, 1, 1);
  const open = [openSync(own, 'a'), openSync(others, 'r')];
  onTestFinished(() => open.forEach(closeSync));
  const agent = { pids: [process.pid], program: [], cwd: world.work, env: {} };
  expect([await codex.current(agent, { known: OWN }), await codex.current(agent, {})]).toEqual([OWN, OWN]);
});
