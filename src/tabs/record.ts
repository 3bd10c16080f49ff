import * as z from 'zod';

export const tabRecord = z.object({
  id: z.string().regex(/^\w+$/),
  name: z.string(),
  group: z.string(),
  workspace: z.string(),
  /** Where it was opened. */
  cwd: z.string(),
  /** Absent for a shell and for an adopted pane. */
  command: z.string().optional(),
  /** The profile that `command` starts, where its first word tells. */
  harness: z.string().optional(),
  env: z.record(z.string(), z.string()),
  adopted: z.boolean(),
  /** The name of the tab that made it over MCP, or `mcp`. */
  createdBy: z.string().optional(),
  createdAt: z.number(),
  /** The request that last opened or restarted it, so that a resend does neither again. */
  requestId: z.string(),

  pane: z.string(),
  server: z.string(),
  launchedAt: z.number(),
  /** False when the user's own pipe-pane was there first. */
  logged: z.boolean(),
  /** The log's end at the last launch. */
  logStart: z.number(),
  /** The shell that was started with prompt hooks. */
  hookedShell: z.string().optional(),
  /** The last agent seen here; `ready` once it is past its start-up dialogs. */
  agent: z.object({ pid: z.number(), group: z.number(), ready: z.boolean() }).optional(),
  /** The transcript in which a message to this tab was last found. */
  transcript: z.string().optional(),

  /** The agent's own id for its conversation, by which it is resumed. */
  conversation: z.string().optional(),
  worktree: z.object({ path: z.string(), branch: z.string() }).optional(),
  /** Overrides the default, which is on unless an agent made the tab. */
  notify: z.boolean().optional(),

  /** It was stopped over MCP, as opposed to ending by itself. */
  terminatedAt: z.number().optional(),
  exit: z.object({ code: z.number().nullable(), at: z.number() }).optional(),
  /** When the pane was first missed. `lost` means that its server went too, and `cs restore` can reopen it. */
  gone: z.object({ at: z.number(), lost: z.boolean() }).optional(),
});

export type TabRecord = z.infer<typeof tabRecord>;
