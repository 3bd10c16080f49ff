import { expect, test } from 'vitest';
import { systemClock } from '../../src/base/system/clock.js';
import { DialogTracker } from '../../src/core/tabs/dialog-tracker.js';
import { profileOf, recordedScreen } from '../support/snapshots.mjs';

/** Returns a look at opencode's dialog at a time, whose twin follows it with no sign but the conversation. */
function watched() {
  const tracker = new DialogTracker();
  const log = { read: () => ({ bytes: Buffer.alloc(0) }) };
  const tab = { id: 't', stateSince: 0, scriptedKeysAt: 0, log, observer: {}, clock: systemClock };
  const agent = { profile: profileOf('opencode'), process: { pid: 1 }, reading: { activity: 'dialog' } };
  return async (at, keyAt, edit = undefined) => {
    const observation = recordedScreen('opencode', 'permission', edit);
    tab.observer.look = async () => ({ at, keyAt, agent, observation, logEnd: 0, pane: { title: '', keyed: '' } });
    return (await tracker.look(tab)).id;
  };
}

const movedOn = (text) => text.replace('Reply 6.', 'It has run.');

test('a key ends a showing, even if the agent draws the twin only after the next look', async () => {
  const look = watched();
  const id = await look(100_000, 1000);
  expect(await look(101_100, 101_000)).toBe(id);
  expect(await look(101_400, 101_000, movedOn)).not.toBe(id);
});

test('with no key, a showing outlasts a change in the conversation', async () => {
  const look = watched();
  const id = await look(100_000, 1000);
  expect(await look(101_000, 1000, movedOn)).toBe(id);
});
