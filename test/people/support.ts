import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { attachClient } from '../support/attached-client.mjs';
import { until } from '../support/index.js';

/** A 1x1 PNG. */
export const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  'base64',
);

/** The pointer appears once keys count. */
export const ARMED = '❯ [';
export const PROMPT_SHOWN = 'ctrl+s send';

/** A client that goes when the current test ends. */
export async function attach(world, pane, options = {}) {
  const terminal = await attachClient(world, pane, options);
  onTestFinished(() => terminal.close());
  return terminal;
}

export function survey(world, body, ...flags) {
  const caller = world.run(['t', 'survey', '-t', 'A', '--option', 'Yes', '--option', 'No', ...flags, '--', body]);
  onTestFinished(() => void caller.kill());
  return caller;
}

export function untilOpen(world, count) {
  return until(async () => {
    const open = await world.json('inbox');
    return open.length === count && open;
  }, `${count} open surveys`);
}

/** The process of the popup that runs `bundle` for this world. */
export async function popupPid(world, bundle) {
  const { stdout } = await execa('ps', ['-A', '-ww', '-o', 'pid=,args=']);
  const line = stdout.split('\n').find((each) => each.includes(`${bundle}.mjs`) && each.includes(world.socket));
  return Number.parseInt(line, 10);
}
