import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { classify } from '../../src/agents/classify.js';
import { holdsOnly } from '../../src/agents/composer.js';
import { parseRows } from '../../src/agents/screen.js';
import { holdFor } from '../../src/core/turns/delivery/gate.js';
import { ROOT, readJsonLines } from '../support/index.js';
import { profileOf, snapshotOf, targetOf } from '../support/snapshots.mjs';

const VARIANTS = join(ROOT, 'test/lab/variants');
const DRAFT = 'some words that are only half typed';
const NO_MEMORY = { own: { text: '', exact: true }, unsettled: false, echoPending: false };

/** The holds of a poke, and of one with --now. */
const HOLDS = {
  idle: [undefined, undefined],
  main: [undefined, undefined],
  busy: ['busy', undefined],
  draft: ['draft', 'draft'],
};

describe.each(readdirSync(VARIANTS))('%s', (file) => {
  const profile = profileOf(file.match(/^[a-z]+/)[0]);

  test.for(readJsonLines(join(VARIANTS, file)))('$state', ({ state, text, cursor, title }) => {
    const kind = state.split(',')[0];
    // Only its placeholder tells a side chat that fills the pane from the conversation.
    const expected = state === 'draft in a side chat, 44 columns' ? HOLDS.draft : HOLDS[kind];
    // Claude's status file says this whatever its screen has room for.
    const reports = profile.name === 'claude' && kind === 'busy' ? [{ source: 'status file', activity: 'busy' }] : [];
    const observation = { screen: { rows: parseRows(text), cursor }, title, reports, quietMs: 0, identified: true };
    const snapshot = snapshotOf(profile, observation);
    const hold = (now) => holdFor({ kind: 'poke', now, waitedMs: 0 }, snapshot, targetOf(snapshot), NO_MEMORY);
    expect([hold(false), hold(true)]).toEqual(expected ?? ['elsewhere', 'elsewhere']);
    if (kind !== 'draft') return;
    const { composer } = classify(observation, profile);
    expect(holdsOnly(composer, DRAFT, profile.screen)).toBe(true);
    expect(holdsOnly(composer, DRAFT.slice(5), profile.screen)).toBe(false);
  });
});
