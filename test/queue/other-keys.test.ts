import { expect, test } from 'vitest';
import { parseRows } from '../../src/agents/screen.js';
import { Submission } from '../../src/core/turns/delivery/submission.js';
import { profileOf, snapshotOf, targetOf } from '../support/snapshots.mjs';

const TEXT = 'the whole message';
const profile = profileOf('codex');

function screenOf(text) {
  const lines = text.split('\n').map((line, row) => `${row ? ' ' : '›'} ${line}`);
  const rows = parseRows(['─'.repeat(40), ...lines, '─'.repeat(40), '  footer'].join('\n'));
  const cursor = { x: lines.at(-1).length, y: lines.length, visible: true };
  return { screen: { rows, cursor }, title: '', reports: [], quietMs: 0 };
}

/** An agent in which every key but `submitKey` makes a new line, and which reads its input `lagMs` late. */
function submitTo(submitKey, lagMs) {
  const submission = new Submission();
  const [unread, heard] = [[], []];
  let [text, chords] = [TEXT, 0];
  for (let tick = 0; tick < 300_000; tick += 50) {
    while (unread[0]?.at <= tick) {
      const { key = profile.submit, erase } = unread.shift();
      if (erase) text = text.slice(0, -erase);
      else if (key !== submitKey) text += '\n';
      else [text] = ['', heard.push(text)];
    }
    const snapshot = snapshotOf(profile, screenOf(text), { tick });
    const move = submission.next({ expected: TEXT, chords, reacted: true }, snapshot, targetOf(snapshot));
    if ('wait' in move) continue;
    if (!('chord' in move)) return { ...move, heard, text };
    chords = move.chord;
    unread.push({ ...move, at: tick + lagMs });
  }
}

test.for([0, 250, 400, 900, 1500, 3000])('with Enter remapped and a lag of %i ms, no letter is erased', (lagMs) => {
  for (const key of profile.otherSubmits)
    expect(submitTo(key, lagMs)).toEqual({ taken: true, heard: [TEXT], text: '' });
  expect(submitTo('unknown', lagMs)).toEqual({
    giveUp: 'unconfirmed',
    reason: 'enter-is-newline',
    heard: [],
    text: TEXT,
  });
});
