import { test } from 'vitest';
import { talkedTo, waitsForSilentEditor, waitsInEach } from '../real/views.js';

const EDITOR_KEYS = { copilot: ['C-g'], qwen: ['C-x'], pi: ['C-g'], kimi: ['C-g'], kilo: ['C-x', 'e'] };

const VIEWS = {
  copilot: [
    [['C-r'], 'reverse-i-search', ['Escape']],
    [['Left'], 'close sidebar', ['Right']],
  ],
  qwen: [[['C-r'], '(r:)', ['Escape']]],
  kilo: [[['C-p'], 'Commands', ['Escape']]],
};

test.for(Object.keys(EDITOR_KEYS))(
  '%s: --now waits for the composer in each other view, and for an editor that draws nothing',
  async (agent, { expect, onTestFinished }) => {
    const tab = await talkedTo(agent, onTestFinished);
    await waitsInEach(VIEWS[agent] ?? [], tab, expect);
    await waitsForSilentEditor(EDITOR_KEYS[agent], tab, expect);
  },
);
