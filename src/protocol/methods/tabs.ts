import * as z from 'zod';
import type { AgentPane, TabView } from '../views.js';
import { method, name, namesNoTab, selector, variables, withoutNul } from './define.js';

export const newTab = z.object({
  /** Relative to the caller's directory. Default: the workspace's root. */
  path: withoutNul.optional(),
  name: name.optional(),
  group: name.optional(),
  command: withoutNul.optional(),
  preset: z.string().optional(),
  /** The caller's whole environment. Default: the daemon's. */
  callerEnv: z.record(z.string(), withoutNul).optional(),
  env: variables.optional(),
  prompt: z.string().optional(),
  promptMode: z.enum(['append', 'replace']).optional(),
  worktree: z.boolean().optional(),
  restart: z.boolean().optional(),
  focus: z.boolean().optional(),
  /** Made over MCP: it records its creator, and a name in use gets a suffix. */
  byAgent: z.boolean().optional(),
  /** Waits a moment, to tell of a command that ends at once. */
  watchesStart: z.boolean().optional(),
});
export type NewTab = z.infer<typeof newTab>;

export const tabMethods = {
  'tabs.new': method(newTab, namesNoTab).returns<{
    tab: TabView;
    promptId: string | null;
    notes?: string[];
    /** Set if the tab's command has ended already. `failed` when it could not be run at all. */
    ended?: { failed: boolean; text: string };
  }>(),
  'tabs.adopt': method(
    z.object({
      pane: withoutNul.optional(),
      all: z.boolean().optional(),
      name: name.optional(),
      group: name.optional(),
    }),
    namesNoTab,
  ).returns<{ tabs: TabView[] }>(),
  /**
   * `lost` counts those that `cs restore` would reopen. With `around`, there are also the agents that are no tabs,
   * and the other workspaces that have tabs.
   */
  'tabs.list': method(z.object({ all: z.boolean().optional(), around: z.boolean().optional() })).returns<{
    tabs: TabView[];
    lost: number;
    panes?: AgentPane[];
    elsewhere?: string[];
  }>(),
  'tabs.get': method(z.object({ name })).returns<TabView>(),
  'tabs.restart': method(
    z.object({
      selector,
      resume: z.boolean().optional(),
      keepQueue: z.boolean().optional(),
      callerEnv: newTab.shape.callerEnv,
    }),
  ).returns<{ tabs: TabView[] }>(),
  'tabs.close': method(z.object({ selector, kill: z.boolean().optional() })).returns<{
    tabs: TabView[];
    notes?: string[];
  }>(),
  'tabs.keys': method(z.object({ selector, keys: z.array(z.string()).min(1).max(1000) })).returns<{
    tabs: TabView[];
  }>(),
  'tabs.scrollback': method(
    z.object({ name, lines: z.int().min(1).optional(), ansi: z.boolean().optional() }),
  ).returns<{ text: string; alternateScreen: boolean }>(),
  /** Where to attach: the named tab, else the workspace's first. It has a `label` where there are several projects. */
  'tabs.locate': method(z.object({ name: name.optional() })).returns<{
    pane: string;
    tmux: string;
    socket: string;
    label?: string;
  }>(),
};
