import { delimiter } from 'node:path';
import type { TabRecord } from './record.js';

export function tabEnvironment(record: TabRecord, binDir: string, tmuxSocket: string): Record<string, string> {
  const { env } = record.visit ?? record;
  const path = (env.PATH ?? '/usr/bin:/bin').split(delimiter).filter((dir) => dir !== binDir);
  return {
    ...env,
    // The caller's may have been relative.
    ...(record.env.CS_TMUX_SOCKET && { CS_TMUX_SOCKET: tmuxSocket }),
    PATH: [binDir, ...path].join(delimiter),
    CHAN_TAB_NAME: record.name,
    CHAN_TAB_GROUP: record.group,
    CHAN_SESSION_ID: record.id,
    CHAN_WORKSPACE_PATH: record.workspace,
  };
}
