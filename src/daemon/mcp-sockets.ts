import { spawn } from 'node:child_process';
import { rmSync } from 'node:fs';
import { createServer, type Server, type Socket } from 'node:net';
import { report } from '../base/system/diagnostics.js';
import { isDirectory } from '../base/system/files.js';
import { mcpCommand, mcpSocket } from '../core/tabs/mcp-wiring.js';
import type { Tab } from '../core/tabs/tab.js';
import type { Core } from './core.js';

/** Listens on each tab's `CHAN_MCP_SOCKET`. A `cs mcp` takes over each connection, so it outlives the daemon. */
export function serveMcpSockets({ registry, tmux }: Core): void {
  const servers = new Map<Tab, Server>();

  function handOver({ record }: Tab, socket: Socket): void {
    const [command, ...args] = mcpCommand(record, tmux.socket);
    const cwd = [record.cwd, record.workspace].find(isDirectory);
    spawn(command, args, { cwd, detached: true, stdio: [socket, socket, 'ignore'] })
      .on('error', (error) => report('starting cs mcp', error))
      .unref();
    socket.destroy();
  }

  function listen(tab: Tab): void {
    if (tab.record.adopted) return;
    const path = mcpSocket(tmux.socket, tab.id);
    rmSync(path, { force: true });
    const server = createServer({ pauseOnConnect: true }, (socket) => handOver(tab, socket));
    servers.set(tab, server.on('error', (error) => report(`listening on ${path}`, error)).listen(path));
  }

  registry.all().forEach(listen);
  registry.added.on(listen);
  registry.removed.on(({ tab }) => {
    servers.get(tab)?.close();
    servers.delete(tab);
  });
}
