import { expect, test } from 'vitest';
import { newWorld } from '../support/index.js';

test("a restart takes the caller's login, and keeps the rest and whatever was chosen", async () => {
  const world = newWorld();
  const login = (name) => ({ env: { SSH_AUTH_SOCK: `/${name}`, DISPLAY: name, COLOUR: name } });
  const seen = () => world.cs('t', 'exec', '-t', 'sh', 'echo $SSH_AUTH_SOCK $DISPLAY $COLOUR');
  await world.run(['t', 'new', '-t', 'sh', '--env', 'DISPLAY=:99'], login('old'));
  await world.run(['t', 'restart', '-t', 'sh'], login('new'));
  expect(await seen()).toBe('/new :99 old');
  // As from cron, which has no login to give.
  await world.cs('t', 'restart', '-t', 'sh');
  expect(await seen()).toBe('/new :99 old');
});
