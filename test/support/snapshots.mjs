// Looks at a pane, made from a recorded or a drawn screen, with no tmux.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { classify } from '../../src/agents/classify.js';
import { loadProfiles } from '../../src/agents/profile.js';
import { parseRows } from '../../src/agents/screen.js';
import { ROOT } from './world.mjs';

export const SCREENS = join(ROOT, 'test/lab/screens');
export const profiles = loadProfiles({}, 'config', join(ROOT, 'templates/agents'));
export const profileOf = (agent) => profiles.find(({ name }) => name === agent);

/** The screen and title alone, without the status file or OSC 7501 that a running agent adds. */
export function recordedScreen(agent, state, edit = (text) => text) {
  const facts = JSON.parse(readFileSync(join(SCREENS, agent, `${state}.json`), 'utf8'));
  const rows = parseRows(edit(readFileSync(join(SCREENS, agent, `${state}.ansi`), 'utf8')));
  const screen = { rows, cursor: { x: facts.cursorX, y: facts.cursorY, visible: facts.cursorVisible } };
  return { screen, title: facts.title, reports: [], quietMs: 0 };
}

/** What the stand-in agent draws. */
export function standinScreen({ composer = '', busy = false, dialog = false }) {
  const rule = '═'.repeat(40);
  const lines = dialog
    ? ['May I go on?', '❯ 1. Yes', '  2. No']
    : [rule, `» ${composer}`, rule, busy ? 'esc to interrupt' : ''];
  const screen = { rows: parseRows(lines.join('\n')), cursor: { x: 2 + composer.length, y: 1, visible: !dialog } };
  return { screen, title: busy ? 'stand-in: working' : 'stand-in: ready', reports: [], quietMs: 0 };
}

export function snapshotOf(profile, observation, { pane = {}, ...more } = {}) {
  const reading = classify(observation, profile);
  const agent = { profile, reading, place: {}, process: { pid: 1 } };
  const facts = { pasted: '', submitted: '', dead: false, inMode: false, inputOff: false, ...pane };
  return { at: 0, tick: 0, logEnd: 0, starting: false, foreground: [], observation, agent, pane: facts, ...more };
}

export const targetOf = ({ agent: { profile, reading } }) => ({ profile, reading, identified: true });
