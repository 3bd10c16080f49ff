import { statSync } from 'node:fs';
import { join } from 'node:path';
import { connectedClient } from '../support/socket-client.mjs';
import { until } from '../support/world.mjs';

/** Opens `count` tabs that store each byte typed into them, and returns them with a connected client. */
export async function openReaders(world, count) {
  await world.cs('t', 'l');
  const client = await connectedClient(world);
  const readers = [];
  for (let index = 0; index < count; index++) {
    const file = join(world.root, `bytes-${index}`);
    const command = `stty raw -echo; exec cat >${file}`;
    const { tab } = await client.call('tabs.new', {
      name: `r${index}`,
      group: 'readers',
      command,
      callerEnv: world.env,
    });
    readers.push({ ...tab, file });
  }
  await until(() => readers.every(({ file }) => statSync(file)));
  await client.call('tabs.wait', { selector: { group: 'readers' } });
  return { client, readers };
}
