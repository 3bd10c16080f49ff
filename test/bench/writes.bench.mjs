import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { World } from '../support/world.mjs';
import { openReaders } from './fleet.mjs';
import { inWorld, median, medians, nextByteIn, SEND_KEYS, sendKeys, timed } from './measure.mjs';

const FLOOD = `yes '${'x'.repeat(99)}' | head -c 100000000`;

/** Until the write is both acknowledged and read by the program. */
const writeTo =
  (client, { name, file }) =>
  () =>
    Promise.all([nextByteIn(file), client.write({ name }, 'x')]);

async function flood(world, client, reader) {
  const finish = (channel) => `${FLOOD}; tmux wait-for -S ${channel}`;
  const done = (channel) => world.tmux('wait-for', channel);
  const piped = (file) => {
    const window = ['new-window', '-d', '-n', 'piped', finish('piped')];
    return Promise.all([done('piped'), world.tmux(...window, ';', 'pipe-pane', '-t', ':piped', `exec cat >${file}`)]);
  };
  const samples = { bare: [], piped: [], stored: [], tab: [], quiet: [], flooded: [] };
  for (let round = 0; round < 7; round++) {
    samples.bare.push(await timed(() => Promise.all([done('bare'), world.tmux('new-window', '-d', finish('bare'))])));
    samples.piped.push(await timed(() => piped('/dev/null')));
    samples.stored.push(await timed(() => piped(join(world.work, 'flood'))));
    rmSync(join(world.work, 'flood'));
    const open = (name) => client.call('tabs.new', { name, command: finish(name), callerEnv: world.env });
    samples.tab.push(await timed(() => Promise.all([done(`f${round}`), open(`f${round}`)])));
    samples.quiet.push(...(await medians(41, [writeTo(client, reader)])));
    await open(`g${round}`);
    samples.flooded.push(...(await medians(41, [writeTo(client, reader)])));
    await client.call('tabs.close', { selector: { name: `g${round}` } });
  }
  const [bare, discarded, stored, tab, quiet, flooded] = Object.values(samples).map(median);
  const againstCat = { baseline: discarded, against: 'a pane piped to `cat`' };
  return [
    { measure: '100 MB printed in one tab', value: tab, baseline: bare, against: 'a bare pane', target: 1.2 },
    { measure: '100 MB printed in one tab', value: tab, ...againstCat, target: 1.1 },
    { measure: 'Its floor: `cat` writes it to a file', value: stored, ...againstCat },
    {
      measure: 'Write to another tab during that flood',
      value: flooded,
      baseline: quiet,
      against: 'with no flood',
      target: 2,
    },
  ];
}

export default async function* () {
  yield* await inWorld(new World(), async (world) => {
    const { client, readers } = await openReaders(world, 2);
    const [baseline, value] = await medians(101, [sendKeys(world, readers[0].pane), writeTo(client, readers[1])]);
    const rows = [
      { measure: 'Write to a raw reader, from a connected client', value, baseline, against: SEND_KEYS, target: 3 },
    ];
    let opened = 0;
    const opening = (watchesStart) => () =>
      client.call('tabs.new', { name: `n${opened++}`, command: 'cat', callerEnv: world.env, watchesStart });
    const closeLast = () => client.call('tabs.close', { selector: { name: `n${opened - 1}` } });
    const [unwatched, watched] = await medians(21, [opening(false), opening(true)], closeLast);
    rows.push({ measure: 'What watching its start adds to a good `cs new`', value: watched - unwatched, target: 100 });
    rows.push(...(await flood(world, client, readers[1])));
    client.close();
    return rows;
  });
}
