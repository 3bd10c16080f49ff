import { driverOf } from '../../agents/drivers.js';
import { hasServer, SERVER_NAME } from '../../agents/mcp-server.js';
import { notRunning } from '../../agents/process.js';
import type { Config } from '../../core/config/config.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import { lookAt } from '../../core/tabs/select.js';
import type { Tab } from '../../core/tabs/tab.js';
import type { TeamStatus } from '../../protocol/methods/team.js';
import { isQueued } from '../../work/queue/receipt.js';
import type { WorkServices } from '../../work/queue/services.js';
import type { TeamPlan } from './plan.js';

/** The team's manual tells every agent to use the MCP server, and not each gets it at launch. */
export function mcpWarnings({ name, record, status }: Tab, { profiles }: Config): string[] {
  const profile = profiles.find((one) => one.name === (record.harness ?? status.agent));
  const mcp = profile && driverOf(profile)?.mcp;
  if (!profile || !mcp || hasServer(mcp, notRunning(record.cwd, { ...record.env, ...record.conversation?.env })))
    return [];
  const remedy = `run \`cs mcp install ${profile.name}\`, then \`cs terminal restart\` for that tab`;
  return [`${name} lacks the MCP server "${SERVER_NAME}", which the team's manual tells it to use; ${remedy}`];
}

export async function statusOf(
  plan: TeamPlan,
  registry: TabRegistry,
  { receipts, pools, members: workers }: WorkServices,
  config: Config,
): Promise<TeamStatus> {
  const { dir, name: team_name } = plan;
  const seen = await lookAt(registry.live().filter(({ record: { team } }) => team?.dir === dir && !team.host));
  const tabs = seen.map(({ tab }) => tab);
  // A member that has been taken out of the file may still be running.
  const handles = new Set([...plan.members, ...tabs].map(({ name }) => name));
  const members = [...handles].map((handle) => {
    const tab = tabs.find(({ name }) => name === handle);
    const doing = tab && receipts.open(tab.id).find((message) => !isQueued(message));
    const view = doing ? receipts.view(doing, true) : null;
    return {
      handle,
      tab: tab?.view() ?? null,
      doing: view,
      branch: view?.branch ?? tab?.record.worktree?.branch ?? null,
    };
  });
  const pool = tabs[0] && pools.of(tabs[0].record);
  const warnings = [...plan.warnings, ...tabs.flatMap((tab) => mcpWarnings(tab, config))];
  return { dir, team_name, members, pool: pool ? workers.view(pool) : null, warnings };
}
