import { statSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { until, World } from '../support/world.mjs';
import { openReaders } from './fleet.mjs';
import { cpuMs, inWorld, medians, nextByteIn, residentMb, sendKeys, timed } from './measure.mjs';

const IDLE_MS = 30_000;

function withTabs(count) {
  return inWorld(new World(), async (world) => {
    const { client, readers } = await openReaders(world, count);
    const { pid } = await world.daemon();
    await delay(count === 100 ? 10_000 : 0);
    const before = cpuMs(pid);
    await delay(count === 100 ? IDLE_MS : 0);
    const idle = { share: (100 * (cpuMs(pid) - before)) / IDLE_MS, mb: residentMb(pid) };

    const oneByOne = async () => {
      for (const { pane } of readers) sendKeys(world, pane)();
    };
    const broadcast = () =>
      Promise.all([...readers.map(({ file }) => nextByteIn(file)), client.write({ group: 'readers' }, 'x')]);
    const settled = () => client.call('tabs.wait', { selector: { group: 'readers' } });
    const [keys, sent, listed] = await medians(7, [oneByOne, broadcast, () => client.call('tabs.list', {})], settled);
    client.close();
    return { idle, keys, sent, listed };
  });
}

function withMessages(count) {
  return inWorld(new World(), async (world) => {
    const { client, readers } = await openReaders(world, 1);
    const ms = await timed(async () => {
      for (let sent = 1; sent <= count; sent++) {
        const { messages } = await client.write({ name: 'r0' }, 'x');
        if (sent % 50 === 0) await client.call('queue.wait', { ids: [messages[0].id], until: 'delivery' });
      }
      await until(() => statSync(readers[0].file).size === count);
    });
    const { pid } = await world.daemon();
    const mb = residentMb(pid);
    const revival = await timed(() => process.kill(pid, 'SIGKILL') && client.call('daemon.status', {}));
    client.close();
    return { ms, mb, revival };
  });
}

function withLog(megabytes) {
  return inWorld(new World(), async (world) => {
    const command = `yes '${'x'.repeat(99)}' | head -c ${megabytes}000000`;
    await world.open('first');
    const ms = await timed(async () => {
      await world.open('log', '--command', command);
      await world.cs('t', 'wait', '-t', 'log', '--exit');
      await world.cs('t', 'log', '-t', 'log');
    });
    return { ms, mb: residentMb((await world.daemon()).pid) };
  });
}

const tenfold = (measure, against, value, baseline, unit) => ({ measure, against, value, baseline, unit, target: 10 });

export default async function* () {
  const [ten, hundred] = [await withTabs(10), await withTabs(100)];
  yield {
    measure: 'One broadcast to 100 tabs',
    value: hundred.sent,
    baseline: hundred.keys,
    against: '100 `send-keys`',
    target: 1,
  };
  yield {
    measure: 'Daemon with 100 idle tabs: processor',
    value: hundred.idle.share,
    unit: '% of a core',
    target: 0.5,
  };
  yield { measure: 'Daemon with 100 idle tabs: memory', value: hundred.idle.mb, unit: 'MB', target: 90 };
  yield tenfold('100 tabs: a broadcast', '10 tabs', hundred.sent, ten.sent);
  yield tenfold('100 tabs: a listing', '10 tabs', hundred.listed, ten.listed);
  yield tenfold('100 tabs: memory', '10 tabs', hundred.idle.mb, ten.idle.mb, 'MB');

  const [few, many] = [await withMessages(300), await withMessages(3000)];
  yield tenfold('3,000 messages: time', '300', many.ms, few.ms);
  yield tenfold('3,000 messages: memory', '300', many.mb, few.mb, 'MB');
  yield { measure: 'From SIGKILL to a daemon that answers, with 3,000 receipts', value: many.revival, target: 2000 };

  const [small, large] = [await withLog(10), await withLog(100)];
  yield tenfold('100 MB of output, then a read of the log: time', '10 MB', large.ms, small.ms);
  yield tenfold('100 MB of output: memory', '10 MB', large.mb, small.mb, 'MB');
}
