import { Terminal } from './attached-client.mjs';
import { CS } from './world.mjs';

/** `cs dash` on a terminal of its own, once it has drawn. */
export async function openDash(world, options = {}, ...flags) {
  const terminal = await Terminal.open(world, [process.execPath, CS, 'dash', ...flags], options);
  await terminal.shows(/cs \d+ tabs?/);
  return terminal;
}

/** Opens shell tabs named `tab-001` and on, ten to a group. */
export async function openCrowd(client, count) {
  for (let number = 1; number <= count; number++) {
    const name = `tab-${String(number).padStart(3, '0')}`;
    await client.call('tabs.new', {
      name,
      group: `group ${Math.ceil(number / 10)}`,
      command: `echo "I am ${name}."; cat`,
    });
  }
}
