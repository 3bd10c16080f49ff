// copilot, qwen, pi, kimi and kilo, on what test/lab/record-more.mjs recorded from them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { classify } from '../../src/agents/classify.js';
import { newParser as copilot } from '../../src/agents/copilot/transcript.js';
import { identify, profileByScreen } from '../../src/agents/identify.js';
import { followLines } from '../../src/agents/json-lines.js';
import { newParser as kimi } from '../../src/agents/kimi/transcript.js';
import { newParser as pi } from '../../src/agents/pi/transcript.js';
import { newParser as qwen } from '../../src/agents/qwen/transcript.js';
import { parseRows } from '../../src/agents/screen.js';
import { unprofiledAmong } from '../../src/agents/unprofiled.js';
import { failedBy, replyOf, worksOf } from '../../src/agents/work.js';
import { ROOT } from '../support/index.js';
import { profileOf, profiles, recordedScreen } from '../support/snapshots.mjs';

function saved(agent, state) {
  const { title, cursor, screen } = JSON.parse(readFileSync(join(ROOT, `test/lab/saved/${agent}.json`), 'utf8'))[state];
  return { title, screen: { cursor, rows: parseRows(screen) }, reports: [], quietMs: 0 };
}

describe.each(['copilot', 'qwen', 'pi', 'kimi', 'kilo'])('%s', (agent) => {
  test('its screens are read', () => {
    const read = (state) => classify(saved(agent, state), profileOf(agent));
    expect(['idle', 'busy', 'dialog'].map((state) => read(state).activity)).toEqual(['idle', 'busy', 'dialog']);
    expect([read('idle').composer.empty, read('draft').composer.text]).toEqual([true, 'half typed text']);
  });

  test.each(['idle', 'busy', 'draft'])('its %s screen is taken for no other agent', (state) => {
    expect(profileByScreen(saved(agent, state), profiles)?.name).toBe(agent);
  });
});

test.each(['claude', 'codex', 'gemini', 'opencode'])('the screens of %s are taken for no other agent', (agent) => {
  for (const state of ['idle', 'idle-fresh', 'generating', 'half-typed'])
    expect(profileByScreen(recordedScreen(agent, state), profiles)?.name, state).toBe(agent);
});

test.each(Object.entries({ copilot, qwen, pi, kimi }))('the transcript of %s is read', async (agent, newParser) => {
  const events = await followLines(() => join(ROOT, `test/fixtures/transcripts/${agent}.jsonl`), 0, newParser)();
  const works = worksOf(events).filter(({ prompt }) => prompt !== undefined);
  expect(
    works.map((work) => [
      work.prompt.split(' ')[2],
      work.failure ?? (work.trouble && failedBy(work.trouble).failure) ?? replyOf(work),
    ]),
  ).toEqual([
    ['plain', '**Plain** reply.'],
    ['slow', 'Slow.'],
    ['tool', expect.stringMatching(/^Reply \d+\.$/)],
    ...(agent === 'pi' ? [] : [['subagent', 'Final report.']]),
    ['error', 'api-error'],
  ]);
});

test.each([
  [['node', '/usr/lib/node_modules/@qwen-code/qwen-code/cli.js'], 'qwen', undefined],
  [['/usr/lib/node_modules/@kilocode/cli/bin/.kilo'], 'kilo', undefined],
  [['python3', 'pi.py'], undefined, undefined],
  [['node', '/usr/bin/cline'], undefined, 'cline'],
  [['python3', '/home/me/.local/bin/aider'], undefined, 'aider'],
  [['vim', 'aider'], undefined, undefined],
])('%j has the profile %s, or is the agent %s with none', (argv, profile, unprofiled) => {
  const foreground = [{ pid: 1, group: 1, argv }];
  expect([identify(foreground, profiles)?.profile.name, unprofiledAmong(foreground)]).toEqual([profile, unprofiled]);
});
