// The same faults as in accounts.test.ts, on the other agents. They wait between their retries, so they run side by side.
import { test } from 'vitest';
import { EVERY_VERSION } from '../support/lab.mjs';
import { expectEveryFault, sceneFor } from './faults.js';

test.concurrent.for(EVERY_VERSION.filter((agent) => agent !== 'claude' && agent !== 'codex'))(
  '%s: no fault of the vendor gives a wrong text, or passes in silence',
  { timeout: 1_200_000 },
  async (agent, { onTestFinished }) => expectEveryFault(await sceneFor(agent, onTestFinished)),
);
