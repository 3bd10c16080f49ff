import { setMaxListeners } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { pause } from '../base/system/async.js';
import { inBackground } from '../base/system/diagnostics.js';
import { CsError } from '../protocol/errors.js';
import type { Dispatch } from '../protocol/handlers.js';
import { daemonSocket, runtimeDir } from '../protocol/paths.js';
import { BUILT_AT } from '../protocol/version.js';
import { findTmux } from '../terminal/tmux/program.js';
import { Tmux } from '../terminal/tmux/tmux.js';
import { type Core, createCore } from './core.js';
import { takeLock } from './lock.js';
import { serve } from './session.js';
import { wire } from './wiring.js';

/** With no tmux server and no client, the daemon stays this long in case another command follows. */
const LINGER_MS = 8000;
/** Its links end with it, and a new one takes a login. */
const LINGER_FOR_NODES_MS = 10 * 60 * 1000;
const LONGEST_GOODBYE_MS = 10_000;
const PRUNE_EVERY_MS = 60 * 60 * 1000;

/** Runs the daemon of one tmux server until it has reason to leave. Returns at once if there already is one. */
export async function runDaemon(tmuxSocket: string, onReady: (core: Core) => void): Promise<void> {
  const server = createServer();
  const clients = new Set<Socket>();
  const publish = await takeLock(server, runtimeDir(tmuxSocket));
  if (!publish) return;

  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const stop = () => stopping.abort();
  const core = await createCore(new Tmux(await findTmux(), tmuxSocket), stopping.signal);
  await core.lifecycle.reconcile();
  const dispatch = wire(core, stop);

  let lastNodeCallAt = 0;
  const guarded: Dispatch = (request, channel) => {
    if (request.node || request.method === 'nodes.add') lastNodeCallAt = Date.now();
    // A newer cs on another machine is no reason to give way: it could not take this one's place.
    if (!channel.peer && (request.builtAt ?? 0) > BUILT_AT && !request.method.startsWith('daemon.')) stop();
    if (!stopping.signal.aborted || request.method === 'daemon.stop') return dispatch(request, channel);
    return Promise.reject(new CsError('restarting', 'the daemon is stopping; run the command again'));
  };
  let lastClientAt = Date.now();
  server.on('connection', (socket) => {
    clients.add(socket);
    socket.on('close', () => {
      clients.delete(socket);
      lastClientAt = Date.now();
    });
    serve(socket, guarded);
  });

  const socketFile = daemonSocket(tmuxSocket);
  publish(socketFile);
  onReady(core);
  core.queues.start();
  core.monitor.start(stopping.signal);
  const prune = () => inBackground('forgetting old receipts', core.queues.ledger.prune());
  prune();
  setInterval(prune, PRUNE_EVERY_MS);
  core.monitor.swept.on((serverAnswers) => {
    const staysUntil = Math.max(lastClientAt + LINGER_MS, lastNodeCallAt + LINGER_FOR_NODES_MS);
    const unneeded = !serverAnswers && clients.size === 0 && Date.now() > staysUntil;
    // With its socket gone nobody can reach it, and the next command would start a second one.
    if (unneeded || !existsSync(socketFile)) stop();
  });
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, stop);

  await pause(Number.POSITIVE_INFINITY, stopping.signal);
  await Promise.race([
    Promise.all([core.queues.leave(), core.lifecycle.naming(async () => {})]),
    pause(LONGEST_GOODBYE_MS),
  ]).catch(() => {});
  // Lets the answer to `daemon.stop` out.
  await pause(0);
}
