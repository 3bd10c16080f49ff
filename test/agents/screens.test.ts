import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { classify } from '../../src/agents/classify.js';
import { holdsOnly } from '../../src/agents/composer.js';
import { identify } from '../../src/agents/identify.js';
import { outcomeOnScreen } from '../../src/agents/screen-outcome.js';
import { profileOf, profiles, recordedScreen, SCREENS } from '../support/snapshots.mjs';

const read = (agent, state, { edit, ...overrides } = {}) =>
  classify({ ...recordedScreen(agent, state, edit), ...overrides }, profileOf(agent));

const summary = ({ activity, composer }) => (activity === 'idle' && !composer.empty ? 'draft' : activity);

const EXPECTED = {
  idle: ['idle', 'idle-fresh', 'idle-suggestion', 'startup', 'after-denial', 'after-error', 'after-interrupt'],
  busy: ['waiting', 'generating', 'tool-running', 'busy-queued'],
  draft: ['half-typed', 'half-typed-cursor-at-start', 'pasted'],
  dialog: [
    'permission',
    'permission-with-pasted-text',
    'trust',
    'startup-dialog',
    'hooks-review',
    'permission-narrow',
    'question',
    'question-narrow',
    'question-several',
    'limit',
  ],
};

describe.each(readdirSync(SCREENS))('recorded screens of %s', (agent) => {
  const states = readdirSync(join(SCREENS, agent)).flatMap((file) => file.match(/(.*)\.ansi$/)?.[1] ?? []);

  test.each(states)('%s', (state) => {
    const restoresPrompt = agent === 'claude' && state === 'after-interrupt';
    const expected = restoresPrompt ? 'draft' : Object.keys(EXPECTED).find((key) => EXPECTED[key].includes(state));
    expect(summary(read(agent, state))).toBe(expected);
  });

  test('a draft is read exactly, and is no other text', () => {
    const { composer } = read(agent, 'half-typed');
    expect(composer.text).toBe('half typed text');
    expect(holdsOnly(composer, 'half typed', profileOf(agent).screen)).toBe(false);
    expect(holdsOnly(composer, 'typed text', profileOf(agent).screen)).toBe(false);
  });

  test('a long paste is recognised, folded or scrolled', () => {
    const text = Array.from({ length: 40 }, (_, line) => `pasted line ${line}`).join('\n');
    expect(holdsOnly(read(agent, 'pasted').composer, text, profileOf(agent).screen)).toBe(true);
  });

  test('a dialog in unknown words is never idle', () => {
    const edit = (text) => text.replace(/Do you want|Would you like|Allow execution|Permission required/g, 'Zork');
    expect(read(agent, 'permission', { edit, title: '' }).activity).toBe('dialog');
  });

  test('a reply that quotes a dialog is still idle', () => {
    const edit = (text) => text.replace('Reply 1.', 'Do you want to proceed? ❯ 1. Yes esc to interrupt');
    expect(summary(read(agent, 'idle', { edit }))).toBe('idle');
  });

  test('a reply and an error can be read from the screen', () => {
    const outcome = (state, prompt) =>
      outcomeOnScreen(read(agent, state).composer.above, prompt, profileOf(agent).screen);
    expect(outcome('idle', 'hello')).toEqual({ reply: 'Reply 1.' });
    expect(outcome('after-error', 'oops [[fail 400]]')).toEqual({
      failure: 'api-error',
      detail: expect.stringMatching(/lab failure$/),
    });
  });
});

test('what follows a prompt is no whole reply without the mark of one', () => {
  const rows = ['  ┃  carry on', '  ┃   QUEUED'].map((text) => ({ text }));
  expect(outcomeOnScreen(rows, 'carry on', profileOf('opencode').screen)).toMatchObject({ partial: true });
});

test("opencode's tool output is no error, and its denial no reply", () => {
  const { above } = read('opencode', 'after-denial').composer;
  const denial = above.findIndex(({ text }) => text.includes('[[run touch x]]'));
  const outcome = (rows, prompt) => outcomeOnScreen(rows, prompt, profileOf('opencode').screen);
  expect(outcome(above.slice(0, denial), 'do [[run sleep 8]] x')).toEqual({
    reply: expect.stringMatching(/Reply 5\.$/),
  });
  expect(outcome(above, 'do [[run touch x]]')).toEqual({ failure: 'interrupted' });
});

test.each([
  [['claude', '--resume'], 'claude'],
  [['/home/me/.local/share/claude/versions/2.1.358'], 'claude'],
  [['node', '/usr/lib/node_modules/.bin/codex'], 'codex'],
  [['/usr/bin/node', '--max-old-space-size=1', '/usr/bin/gemini'], 'gemini'],
  [['/opt/homebrew/Caskroom/codex/0.177.3/codex-aarch64-apple-darwin'], 'codex'],
  [['/usr/bin/codex-linux-sandbox'], undefined],
  [['codex', '--help'], undefined],
  [['opencode'], 'opencode'],
  [['vim', 'claude'], undefined],
  [['bash', '/usr/local/bin/claude'], undefined],
  [['sh', '-c', 'codex'], undefined],
  [['node', 'build.js', 'gemini'], undefined],
])('%j is %s', (argv, agent) => {
  expect(identify([{ pid: 1, group: 1, argv }], profiles)?.profile.name).toBe(agent);
});

test('a cursor that a resize has left astray gives way to the caret that the agent draws, once all is still', () => {
  const astray = (state, quietMs, edit = (text) => text) => {
    // Its numbered tips would pass for a question.
    const { screen } = recordedScreen('gemini', state, (text) => edit(text.replace(/\d\./g, '')));
    return summary(read('gemini', state, { screen: { ...screen, cursor: { x: 0, y: 0, visible: false } }, quietMs }));
  };
  const unfocused = (text) => text.replaceAll('\x1b[7m', '');
  expect([astray('idle', 2000), astray('idle', 0), astray('idle', 2000, unfocused)]).toEqual([
    'idle',
    'unknown',
    'unknown',
  ]);
  expect([astray('half-typed', 2000), astray('permission', 2000)]).toEqual(['unknown', 'dialog']);
});
