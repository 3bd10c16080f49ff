import { test } from 'vitest';
import { expectSafe, unknownAgent } from '../real/learning.js';
import { NINE } from '../support/lab.mjs';

test.for(NINE)('%s, with its profile hidden, is learned', async (agent, { onTestFinished }) =>
  expectSafe(await unknownAgent(agent, onTestFinished)),
);
