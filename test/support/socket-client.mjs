// The product's own client, for tests and benchmarks that need more requests than they could start processes.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { ROOT } from './world.mjs';

/** It never starts a daemon itself: that would be one with this process's home. */
const onlyToRunningDaemon = {
  name: 'only-to-running-daemon',
  setup(bundler) {
    const contents = `
      import { setTimeout as delay } from 'node:timers/promises';
      import { dialIfRunning } from './dial.ts';
      export async function dial(tmuxSocket) {
        for (const deadline = Date.now() + 60_000; Date.now() < deadline; await delay(10)) {
          const socket = await dialIfRunning(tmuxSocket);
          if (socket) return socket;
        }
        throw new Error('no daemon came');
      }`;
    bundler.onResolve({ filter: /^\.\/dial\.js$/ }, ({ path }) => ({ path, namespace: 'stub' }));
    bundler.onLoad({ filter: /./, namespace: 'stub' }, () => ({ contents, resolveDir: join(ROOT, 'src/client') }));
  },
};

export async function connectedClient(world) {
  const outfile = join(world.root, 'client.mjs');
  await build({
    entryPoints: [join(ROOT, 'src/client/client.ts')],
    outfile,
    bundle: true,
    format: 'esm',
    platform: 'node',
    define: { CS_VERSION: '"test"', CS_BUILT_AT: '0', __dirname: JSON.stringify(join(ROOT, 'dist')) },
    plugins: [onlyToRunningDaemon],
  });
  const { Client } = await import(pathToFileURL(outfile).href);
  const caller = { cwd: world.work, user: 'tester', inheritedWorkspace: undefined, tabId: undefined, pane: undefined };
  const client = new Client({ tmuxSocket: world.socket, caller });
  const send = (selector, content, more) => client.call('queue.send', { selector, content, ...more });
  return Object.assign(client, {
    poke: (name, text, more) => send({ name }, { as: 'poke', text }, more),
    write: (selector, text) => send(selector, { as: 'raw', base64: Buffer.from(text).toString('base64') }),
  });
}
