import { openCrowd, openDash } from '../support/dashboard.mjs';
import { connectedClient } from '../support/socket-client.mjs';
import { World } from '../support/world.mjs';
import { median, medians, timed } from './measure.mjs';

/** From a key to its effect on the screen, including the tmux processes that press it and read that. */
async function keyToScreen(dash) {
  const move = (key, row) => async () => {
    await dash.press(key);
    for (const deadline = Date.now() + 30_000; !(await dash.screen()).includes(`▸ ${row}`); )
      if (Date.now() > deadline) throw new Error(`${key} never chose ${row}`);
  };
  return median(await medians(21, [move('Down', 'tab-001'), move('Up', 'first')]));
}

async function measure(count) {
  const world = new World();
  let client, dash;
  try {
    await world.open('first', '--command', 'cat');
    client = await connectedClient(world);
    await openCrowd(client, count - 1);
    await world.cs('t', 'wait', '-g', `group ${Math.ceil((count - 1) / 10)}`);
    const opening = await timed(async () => {
      dash = await openDash(world);
    });
    return { opening, key: await keyToScreen(dash) };
  } finally {
    client?.close();
    await dash?.close();
    await world.destroy();
  }
}

export default async function* () {
  const [few, many] = [await measure(2), await measure(100)];
  const against = 'with 2 tabs';
  yield { measure: '`cs dash` with 100 tabs, key to screen', value: many.key, baseline: few.key, against, target: 2 };
  yield {
    measure: '`cs dash` with 100 tabs, first frame',
    value: many.opening,
    baseline: few.opening,
    against,
    target: 2,
  };
}
