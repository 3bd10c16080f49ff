import * as z from 'zod';
import { method, name } from './define.js';

/** A tab, as the MCP tools show it. */
export interface Subshell {
  id: string;
  name: string;
  harnessId: string;
  nodeId: string;
  status: 'running' | 'terminated';
  alive: boolean;
  activity: 'active' | 'idle' | 'terminated';
  workingDir: string;
  preview: string[];
  exitCode: number | null;
  access: 'owner' | 'edit' | 'view';
  crossAgent: boolean;
  createdBy: string | null;
  group: string;
  state: string;
  hold: string | null;
  queueDepth: number;
}

export interface PresetView {
  id: string;
  name: string;
  harnessId: string;
  nodeId: string;
  workingDir: string | null;
}

export const subshellMethods = {
  /** The workspace's tabs, or the one that is named. */
  'subshells.list': method(z.object({ name: name.optional() }), ({ name }) =>
    name ? {} : { spans: 'subshells' },
  ).returns<Subshell[]>(),
  'presets.list': method(z.object({})).returns<PresetView[]>(),
  'tabs.screen': method(z.object({ name })).returns<{
    lines: string[];
    cursor: { x: number; y: number };
    state: string;
  }>(),
  'tabs.terminate': method(z.object({ name })).returns<null>(),
};
