import { readFileSync, statSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import * as z from 'zod';
import { duration, loadProfiles, type Profile, profileSettings } from '../../agents/profile.js';
import { describeProblem, parseToml } from '../../base/toml.js';
import { CsError } from '../../protocol/errors.js';
import { NOTIFY_REASONS } from '../../protocol/events.js';
import { variables, withoutNul } from '../../protocol/methods/define.js';
import { configFile, expandHome } from '../../protocol/paths.js';

const absolutePath = z.string().transform(expandHome).refine(isAbsolute, 'must start with / or ~/');

const preset = z.strictObject({
  harness: z.string().min(1),
  args: z.array(withoutNul).default([]),
  env: variables.default({}),
  working_dir: withoutNul.optional(),
  node: z.string().optional(),
  prompt: z.string().optional(),
  restart: z.boolean().optional(),
});

const node = z.strictObject({
  ssh: z.string().min(1),
  ssh_args: z.array(z.string()).default([]),
  command: z.string().optional(),
});

// Strict, because a misspelt allow_dirs would silently allow everything.
const settings = z.strictObject({
  allow_dirs: z.array(absolutePath).optional(),
  log_keep_mib: z.number().min(0.01).max(4096).default(16),
  mcp_env: z.boolean().default(true),
  mcp_result_kib: z.int().min(2).optional(),
  notify_command: z.string().optional(),
  notify_on: z.array(z.enum(NOTIFY_REASONS)).default(NOTIFY_REASONS.filter((reason) => reason !== 'done')),
  persist: z.boolean().default(false),
  loop_limit: z.int().min(0).default(20),
  loop_budget: z.int().min(0).default(500),
  worktree_setup: withoutNul.optional(),
  task_dir: absolutePath.optional(),
  handover_after: duration.prefault('15m'),
  presets: z.record(z.string(), preset).default({}),
  nodes: z.record(z.string(), node).default({}),
  agents: z.record(z.string(), profileSettings).default({}),
});

export type Preset = z.infer<typeof preset>;
export type Config = Omit<z.infer<typeof settings>, 'agents'> & {
  profiles: Profile[];
  /** Names of the profiles that the config file has settings for. */
  ownProfiles: string[];
};

function toConfig(document: unknown, file: string): Config {
  const parsed = settings.safeParse(document);
  if (!parsed.success) throw new CsError('failed', `${file}: ${describeProblem(parsed.error)}; correct or remove it`);
  const { agents, ...rest } = parsed.data;
  return { ...rest, profiles: loadProfiles(agents, file), ownProfiles: Object.keys(agents) };
}

/** The settings as they are on disk now, so that edits apply without a restart. */
export class ConfigFile {
  private stamp = '';
  private lastGood: Config;
  private problem: unknown;

  constructor(readonly path = configFile()) {
    this.lastGood = toConfig({}, path);
  }

  /** Throws while the file is broken. */
  read(): Config {
    const config = this.readOrLastGood();
    if (this.problem) throw this.problem;
    return config;
  }

  /** For work already under way, which a half-saved file must not stop. */
  readOrLastGood(): Config {
    try {
      const stats = statSync(this.path, { throwIfNoEntry: false });
      const stamp = stats ? `${stats.ino} ${stats.ctimeMs} ${stats.size}` : '';
      if (stamp === this.stamp) return this.lastGood;
      this.stamp = stamp;
      this.lastGood = toConfig(stats ? parseToml(readFileSync(this.path), this.path) : {}, this.path);
      this.problem = undefined;
    } catch (error) {
      this.problem = error;
    }
    return this.lastGood;
  }
}
