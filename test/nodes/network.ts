// A way to a test's sshd through a second network namespace. When its interface is down, neither end is told.
import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { execa } from 'execa';
import { join as shellJoin } from 'shlex';
import { onTestFinished } from 'vitest';
import { until } from '../support/index.js';

const PATH = `${process.env.PATH}:/usr/sbin:/sbin`;

export const NEEDS = 'needs unshare, nsenter, ip, socat and leave to make a network namespace';

export const canMakeNetwork = () =>
  spawnSync('sh', ['-c', 'command -v nsenter socat && socat -V && unshare -Urn ip link set lo up'], { env: { PATH } })
    .status === 0;

export async function networkTo(sshd) {
  const [socket, ready] = ['network.sock', 'network.ready'].map((name) => join(sshd.dir, name));
  const script = 'ip link set lo up && touch "$1" && exec socat TCP-LISTEN:22,bind=127.0.0.1,fork "UNIX-CONNECT:$0"';
  const holder = execa('unshare', ['-Urn', 'sh', '-c', script, socket, ready], {
    ...{ env: { PATH }, reject: false, stdio: 'ignore', detached: true },
  });
  const enter = ['nsenter', '-t', `${holder.pid}`, '-U', '-n', '--preserve-credentials'];
  const set = (state) =>
    execFileSync(enter[0], [...enter.slice(1), 'ip', 'link', 'set', 'lo', state], { env: { PATH } });
  let fuse;
  const sockets = [];
  const server = createServer((near) => {
    const far = connect(sshd.port, '127.0.0.1');
    for (const [from, to, way] of [
      [near, far, 'there'],
      [far, near, 'back'],
    ]) {
      sockets.push(from);
      from.on('error', () => to.destroy()).pipe(to);
      from.on('data', ({ length }) => {
        if (fuse?.way !== way) return;
        fuse.bytes -= length;
        if (fuse.bytes > 0) return;
        fuse = undefined;
        set('down');
      });
    }
  });
  await once(server.listen(socket), 'listening');
  onTestFinished(() => {
    process.kill(-holder.pid, 'SIGKILL');
    for (const one of sockets) one.destroy();
    server.close();
  });
  await until(() => existsSync(ready));
  return {
    flags: [`--ssh-arg=-oProxyCommand=${shellJoin([...enter, 'socat', '-', 'TCP:127.0.0.1:22'])}`],
    up: () => set('up'),
    down: () => set('down'),
    /** `way` is `there` or `back`. */
    downAfter(way, bytes) {
      fuse = { way, bytes };
    },
  };
}
