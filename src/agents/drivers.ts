import { inheritable } from '../base/system/environment.js';
import { claude } from './claude/driver.js';
import { codex } from './codex/driver.js';
import { copilot } from './copilot/driver.js';
import type { Driver } from './driver.js';
import { gemini } from './gemini/driver.js';
import { kilo } from './kilo/driver.js';
import { kimi } from './kimi/driver.js';
import { opencode } from './opencode/driver.js';
import { pi } from './pi/driver.js';
import { qwen } from './qwen/driver.js';

/** By the name that a profile's `adapter` gives. */
export const DRIVERS: Record<string, Driver> = { claude, codex, gemini, opencode, copilot, qwen, pi, kimi, kilo };

export const driverOf = ({ adapter }: { adapter: string }): Driver | undefined => DRIVERS[adapter];

export const isAgentMarker = (name: string): boolean =>
  Object.values(DRIVERS).some(({ markerVariables }) => markerVariables.test(name));

export const inheritedByTab = (env: Record<string, string | undefined>): Record<string, string> =>
  Object.fromEntries(Object.entries(inheritable(env)).filter(([name]) => !isAgentMarker(name)));
