import type { Driver } from '../../agents/driver.js';
import { DRIVERS } from '../../agents/drivers.js';
import { MCP_ARGV } from '../../agents/mcp-server.js';
import { findProgram } from '../../base/system/files.js';
import { CsError } from '../../protocol/errors.js';

export function driverNamed(agent: string): Driver {
  const driver = Object.hasOwn(DRIVERS, agent) && DRIVERS[agent];
  if (driver) return driver;
  throw new CsError(
    'usage',
    `"${agent}" is no agent that cs can set up; use one of ${Object.keys(DRIVERS).join(', ')}`,
  );
}

/** As the agent's own settings file has it, unless `json` is set. */
export function configText(agent: string, json = false): string {
  const { settings, format } = driverNamed(agent).mcp;
  return format && !json ? format(settings(MCP_ARGV)) : JSON.stringify(settings(MCP_ARGV), null, 2);
}

export async function install(agent: string): Promise<void> {
  const support = driverNamed(agent).mcp;
  if (!findProgram(agent))
    throw new CsError('failed', `${agent} is not on the PATH; install it, or use \`cs mcp config ${agent}\``);
  await support.install();
}
