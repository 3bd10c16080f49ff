import * as z from 'zod';
import { PERMISSIONS } from '../../protocol/runs.js';

/** What is needed to resume the conversation of a tab's last agent. */
export const conversation = z.object({
  /** The name of its profile. */
  agent: z.string(),
  /** The agent's own id for it, once that is known. */
  id: z.string().optional(),
  /** The process that holds it. Absent from a launch until the agent is first seen. */
  pid: z.number().optional(),
  /** The agent's directory, and the variables that say where it keeps its conversations. */
  cwd: z.string(),
  env: z.record(z.string(), z.string()),
  /** The agent's command line without the arguments. */
  program: z.array(z.string()).optional(),
  contextTokens: z.number().optional(),
  /** Set for an agent that someone started from the tab's shell. */
  argv: z.array(z.string()).optional(),
  /** While it is being resumed: how many times it had been loaded before. */
  loadedBefore: z.number().optional(),
  /** The agent was quit, and the shell went on. */
  left: z.boolean().optional(),
});

export type Conversation = z.infer<typeof conversation>;

const limit = z.object({
  since: z.number(),
  resumesAt: z.number().optional(),
  /** How many times in a row the limit was hit with no known reset. */
  times: z.number(),
  /** When the first of those times was. */
  began: z.number().optional(),
  agent: z.string().optional(),
  /** The login was refused; this is not a usage limit. */
  signedOut: z.boolean().optional(),
  /** The vendor's message. */
  words: z.string().optional(),
  /** The agent will go on by itself after the reset. */
  continues: z.boolean().optional(),
  /** A person ended it before its reset. */
  lifted: z.boolean().optional(),
});

export type Limit = z.infer<typeof limit>;

/** What the tab is and runs. Set when it is opened or adopted. */
const identity = {
  id: z.string().regex(/^\w+$/),
  name: z.string(),
  group: z.string(),
  workspace: z.string(),
  cwd: z.string(),
  /** Absent for a shell and for an adopted pane. */
  command: z.string().optional(),
  /** The profile that `command` starts, where its first word tells. */
  harness: z.string().optional(),
  env: z.record(z.string(), z.string()),
  /** The names in `env` that came from `--env` or a preset, and not from the caller's login. */
  chosenEnv: z.array(z.string()).optional(),
  adopted: z.boolean(),
  /** The name of the tab that made it over MCP, or `mcp`. */
  createdBy: z.string().optional(),
  createdAt: z.number(),
  /** The request that last opened or restarted it, so that a resend does neither again. */
  requestId: z.string(),
};

/** The tab's pane and its last launch, kept by `lifecycle.ts`. */
const launch = {
  pane: z.string(),
  server: z.string(),
  launchedAt: z.number(),
  /** False when the user's own pipe-pane was there first. */
  logged: z.boolean(),
  /** The log's end at the last launch. */
  logStart: z.number(),
  /** The shell that was started with prompt hooks. */
  hookedShell: z.string().optional(),
  /** The agent is started again if it fails before it is ready. */
  retriesStart: z.boolean().optional(),
};

/** What has been seen in its pane, by `observer.ts`, `monitor.ts` and `conversations.ts`. */
const observed = {
  /** The last agent seen here; `ready` once it is past its start-up dialogs. */
  agent: z.object({ pid: z.number(), group: z.number(), ready: z.boolean() }).optional(),
  conversation: conversation.optional(),
  /** Where a shell was last seen, when that is not `cwd`. */
  lastCwd: z.string().optional(),
  /** `settled` means that the tmux server outlived the exit, so no shutdown caused it. */
  exit: z.object({ code: z.number().nullable(), at: z.number(), settled: z.boolean().optional() }).optional(),
  /** When the pane was first missed. `lost` means that its server went too, and `cs restore` can reopen it. */
  gone: z.object({ at: z.number(), lost: z.boolean() }).optional(),
};

/** What holds its queue or keeps it going, for `core/messages/` and `core/turns/`. */
const queue = {
  pausedAt: z.number().optional(),
  /** The usage limit or the refused login that its agent last met, until a turn succeeds. With no `resumesAt`, only a person can lift it. */
  limit: limit.optional(),
  /** The agent is started again when it dies. `deaths` counts the quick ones in a row. */
  restart: z
    .object({
      deaths: z.number(),
      gaveUp: z.boolean().optional(),
      /** `--restart` was not given, so only a message that persists restarts it. */
      forPersisting: z.boolean().optional(),
    })
    .optional(),
};

/** Owned by `work/`. */
const work = {
  /** Set while the agent is in a task's worktree. `job` is the task's id, which the agent's processes carry. */
  visit: z
    .object({ job: z.string(), cwd: z.string(), env: z.record(z.string(), z.string()), trusted: z.boolean() })
    .optional(),
  /** Set when a run opened the tab. The agent runs unattended, and only during a `visit`. */
  run: z
    .object({
      id: z.string(),
      agent: z.string(),
      permissions: z.enum(PERMISSIONS),
      takesTasks: z.boolean(),
      home: z.record(z.string(), z.string()).optional(),
    })
    .optional(),
  /** `setUp` is its team's command, in place of the config's. */
  worktree: z.object({ path: z.string(), branch: z.string(), setUp: z.string().optional() }).optional(),
  /** Messages whose `ask` left at a limit while the work went on, and whose reply nobody has fetched. */
  unclaimed: z.array(z.string()).optional(),
  /** The dedupe keys under which such messages were asked again. */
  laterKeys: z.array(z.object({ key: z.string(), id: z.string() })).optional(),
};

/** Owned by `features/`: teams, events and shell. */
const features = {
  /** `dir` is the team's folder. `identity` is the member's first message, until that has been queued. */
  team: z
    .object({
      dir: z.string(),
      host: z.boolean().optional(),
      position: z.object({ row: z.number(), col: z.number() }).optional(),
      identity: z.string().optional(),
    })
    .optional(),
  /** Overrides the config's `mcp_env`. */
  mcpEnv: z.boolean().optional(),
  /** Overrides the default, which is on unless an agent made the tab. */
  notify: z.boolean().optional(),
  /** The last need for attention that was announced, so that a new daemon does not repeat it. */
  announced: z.string().optional(),
  /** What has happened here since a person last looked: how many messages failed, the first at `since`, and whether work finished. */
  unseen: z.object({ failures: z.number(), since: z.number(), finished: z.boolean() }).optional(),
  /** Set if the tab was stopped over MCP, as opposed to ending by itself. */
  terminatedAt: z.number().optional(),
};

export const tabRecord = z.object({ ...identity, ...launch, ...observed, ...queue, ...work, ...features });

export type TabRecord = z.infer<typeof tabRecord>;

/** A run's tab between two visits. It has no agent, so none ever works in the person's checkout. */
export const isParked = ({ run, visit }: Pick<TabRecord, 'run' | 'visit'>): boolean => !!run && !visit;
