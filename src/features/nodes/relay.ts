import { once } from 'node:events';
import type { Socket } from 'node:net';
import { Client } from '../../client/client.js';
import { dial, dialIfRunning } from '../../client/dial.js';
import { CsError } from '../../protocol/errors.js';
import { type GuestLogin, writeFrame } from '../../protocol/frames.js';
import { greeting } from './greeting.js';

async function dialAsOwner(tmuxSocket: string): Promise<Socket> {
  // A local request first, so that an older daemon is replaced.
  const client = new Client({ tmuxSocket });
  await client.call('nodes.hello', {}).finally(() => client.close());
  return dial(tmuxSocket);
}

/** A guest never starts the daemon, whose environment reaches new tabs. */
async function dialAsGuest(tmuxSocket: string): Promise<Socket> {
  const socket = await dialIfRunning(tmuxSocket);
  if (!socket) throw new CsError('failed', "its owner's daemon is not running; ask them to run any cs command");
  return socket;
}

/** The node's end of a link: says to the daemon who is there, then passes bytes both ways until either side ends. */
export async function relay(tmuxSocket: string, guest: GuestLogin | undefined): Promise<void> {
  const { stdin, stdout } = process;
  stdout.on('error', () => process.exit(0));
  stdout.write(greeting());
  const socket = await (guest === undefined ? dialAsOwner(tmuxSocket) : dialAsGuest(tmuxSocket));
  writeFrame(socket, { peer: { guest } });
  stdin.on('error', () => socket.destroy());
  stdin.pipe(socket).pipe(stdout);
  await once(socket, 'close').catch(() => {});
  stdin.destroy();
}
