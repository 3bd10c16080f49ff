import { setMaxListeners } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { pause } from '../base/system/async.js';
import { inBackground } from '../base/system/diagnostics.js';
import { checkPrivateDir, makePrivateDir } from '../base/system/files.js';
import { moveTabsToProjects } from '../core/tabs/stored-workspaces.js';
import { CsError } from '../protocol/errors.js';
import type { Dispatch } from '../protocol/handlers.js';
import { daemonSocket, runtimeDir } from '../protocol/paths.js';
import { BUILT_AT } from '../protocol/version.js';
import { findTmux } from '../terminal/tmux/program.js';
import { Tmux } from '../terminal/tmux/tmux.js';
import { forgetOldReceipts } from '../work/queue/forgetting.js';
import { type Core, createCore } from './core.js';
import { DeletionWatch } from './deletion-watch.js';
import { takeLock } from './lock.js';
import { serve } from './session.js';
import { StateLock } from './state-lock.js';
import { wire } from './wiring.js';

/** With no tmux server and no client, the daemon stays this long in case another command follows. */
const LINGER_MS = 8000;
/** Longer after a call to a node, since links end with the daemon and a new one needs an ssh login. */
const LINGER_FOR_NODES_MS = 10 * 60 * 1000;
const LONGEST_SHUTDOWN_MS = 10_000;
const PRUNE_EVERY_MS = 60 * 60 * 1000;
const SOCKET_LOST = new CsError('restarting', "the daemon's socket was removed");

/**
 * Runs one tmux server's daemon, or returns at once if there already is one. The result `again` asks for a new daemon to recreate a lost socket, so that
 * the queues keep going unattended.
 */
export async function runDaemon(tmuxSocket: string, onReady: (core: Core) => void): Promise<'again' | 'done'> {
  const server = createServer();
  const clients = new Set<Socket>();
  makePrivateDir(runtimeDir(tmuxSocket));
  checkPrivateDir(runtimeDir(tmuxSocket));
  const publish = await takeLock(server, runtimeDir(tmuxSocket));
  if (!publish) return 'done';

  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const stop = () => stopping.abort();
  const tmux = new Tmux(await findTmux(), tmuxSocket);
  const state = await StateLock.take(tmux);
  const core = await createCore(tmux, state.dir, stopping.signal);
  const deletions = new DeletionWatch(state);
  await core.lifecycle.reconcile();
  moveTabsToProjects(core.registry);
  const dispatch = wire(core, { stop, fault: () => deletions.stateFault()?.message });

  let lastNodeCallAt = 0;
  const guarded: Dispatch = (request, channel) => {
    if (request.node || request.method === 'nodes.add') lastNodeCallAt = Date.now();
    if (request.method.startsWith('daemon.')) return dispatch(request, channel);
    // A newer cs on another machine is no reason to give way: it could not take this one's place.
    if (!channel.peer && (request.builtAt ?? 0) > BUILT_AT) stop();
    if (stopping.signal.aborted)
      return Promise.reject(new CsError('restarting', 'the daemon is stopping; run the command again'));
    // The request lay in the socket while this process was suspended.
    if (!channel.peer && Date.now() > (request.expiresAt ?? Number.POSITIVE_INFINITY))
      return Promise.reject(new CsError('timeout', 'its caller had given up, so nothing was done'));
    return deletions.guard(() => dispatch(request, channel));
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

  publish(daemonSocket(tmuxSocket));
  onReady(core);
  core.members.start();
  core.prompts.start();
  core.dependencies.start();
  // Before any tab's worker, so that a reply that was sent on just before a crash is still in its queue.
  core.runner.start();
  core.runs.start();
  core.queues.start();
  core.relauncher.start();
  core.monitor.start(stopping.signal);
  const prune = () => inBackground('forgetting old receipts', forgetOldReceipts(core.database, core, Date.now()));
  prune();
  setInterval(prune, PRUNE_EVERY_MS);
  core.monitor.swept.on((serverAnswers) => {
    const staysUntil = Math.max(lastClientAt + LINGER_MS, lastNodeCallAt + LINGER_FOR_NODES_MS);
    if (!serverAnswers && clients.size === 0 && Date.now() > staysUntil && !core.runs.supervisor.needsDaemon) stop();
  });
  deletions.socketLost.on(() => stopping.abort(SOCKET_LOST));
  deletions.stateLost.on(() => inBackground('ending the queues', core.queues.leave()));
  deletions.watch(daemonSocket(tmuxSocket));
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, stop);

  await pause(Number.POSITIVE_INFINITY, stopping.signal);
  await Promise.race([
    Promise.all([core.queues.leave(), core.lifecycle.naming(async () => {})]),
    pause(LONGEST_SHUTDOWN_MS),
  ]).catch(() => {});
  // Lets the answer to `daemon.stop` be written.
  await pause(0);
  const isNeeded = core.registry.live().length > 0 && !deletions.stateFault();
  return stopping.signal.reason === SOCKET_LOST && isNeeded ? 'again' : 'done';
}
