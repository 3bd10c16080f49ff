import * as z from 'zod';
import type { MessageView, PoolView, TabView } from '../views.js';
import { method, name, variables, withoutNul } from './define.js';

const cell = z.int().min(0).max(999);
export const position = z.object({ row: cell, col: cell });
export type Position = z.infer<typeof position>;

/** One tab of a team: a step of its plan. */
export const seat = z.object({
  name,
  /** The person. It is the caller's pane where that can be, and otherwise a shell. */
  host: z.boolean().optional(),
  group: name,
  command: withoutNul.optional(),
  preset: z.string().optional(),
  env: variables.optional(),
  mcpEnv: z.boolean().optional(),
  restart: z.boolean().optional(),
  worktree: z.boolean().optional(),
  /** In place of the config's. */
  worktreeSetup: withoutNul.optional(),
  position: position.optional(),
  identity: z.string().max(100_000).optional(),
});
export type Seat = z.infer<typeof seat>;

/** `running` was there already. */
export type Outcome = 'started' | 'running' | 'adopted' | 'failed';

export interface SeatReport {
  handle: string;
  outcome: Outcome;
  error: string | null;
  warning?: string;
  tab: TabView | null;
}

export interface TeamReport {
  dir: string;
  team_name: string;
  host: SeatReport;
  members: SeatReport[];
  warnings: string[];
}

export interface MemberStatus {
  handle: string;
  /** Null when it is not running. */
  tab: TabView | null;
  /** The message that it is at work on, in brief. */
  doing: MessageView | null;
  branch: string | null;
}

export interface TeamStatus {
  dir: string;
  team_name: string;
  members: MemberStatus[];
  pool: PoolView | null;
  warnings: string[];
}

/** Relative to the caller's directory. */
const dir = withoutNul.min(1, 'must not be empty');
const callerEnv = z.record(z.string(), withoutNul).optional();

/** `config` is the team file's bytes, and `source` what errors call it. */
export const newTeam = z.object({ dir, config: z.base64(), source: z.string(), brief: z.string().optional() });
export type NewTeam = z.infer<typeof newTeam>;

export const teamMethods = {
  'team.new': method(newTeam.extend({ callerEnv })).returns<TeamReport>(),
  'team.load': method(z.object({ dir, callerEnv })).returns<TeamReport>(),
  /** With no `dir`, every team that has a tab in the workspace. */
  'team.status': method(z.object({ dir: dir.optional(), callerEnv })).returns<{ teams: TeamStatus[] }>(),
  'team.stop': method(z.object({ dir })).returns<{ tabs: TabView[]; notes: string[] }>(),
  /** The two steps that `new` and `load` are made of, for the scripts that spell them out. */
  'team.open': method(z.object({ dir, seat, callerEnv })).returns<SeatReport>(),
  'team.begin': method(z.object({ dir })).returns<{ failed: SeatReport[]; warnings: string[] }>(),
};
