import { Execs } from '../features/shell/execs.js';
import { execHandlers } from '../features/shell/handlers.js';
import { closeLongTerminated, subshellHandlers } from '../features/shell/subshells.js';
import type { Core } from './core.js';
import { serveMcpSockets } from './mcp-sockets.js';

export function wireSubshells(core: Core) {
  const services = { ...core, execs: new Execs(core.registry, core.queues, core.dirs) };
  serveMcpSockets(core);
  core.monitor.swept.on(() => closeLongTerminated(core.registry, core.lifecycle));
  return { ...execHandlers(services), ...subshellHandlers(services) };
}
