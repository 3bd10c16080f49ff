import { fileHandlers } from '../files/handlers.js';
import { logHandlers } from '../log/handlers.js';
import type { Handlers } from '../protocol/handlers.js';
import type { shellMethods } from '../protocol/methods/shell.js';
import { Execs } from '../shell/execs.js';
import { execHandlers } from '../shell/handlers.js';
import { closeLongTerminated, subshellHandlers } from '../shell/subshells.js';
import type { Core } from './core.js';
import { serveMcpSockets } from './mcp-sockets.js';

export function wireShell(core: Core): Handlers<typeof shellMethods> {
  const services = { ...core, execs: new Execs(core.registry, core.queues, core.dirs) };
  serveMcpSockets(core);
  core.monitor.swept.on(() => closeLongTerminated(core.registry, core.lifecycle));
  return { ...execHandlers(services), ...logHandlers(core.registry), ...subshellHandlers(services), ...fileHandlers };
}
