import type { ProcessInfo } from '../base/system/processes.js';
import { programOf } from './identify.js';

/** Agents with no profile, by program path. A shell line typed at their dialogs would approve them. */
const PROGRAMS: Record<string, RegExp> = {
  aider: /(^|\/)aider$/,
  amp: /(^|\/)amp$|\/@(sourcegraph\/amp|ampcode\/cli)\//,
  auggie: /(^|\/)auggie$|\/@augmentcode\/auggie\//,
  cline: /(^|\/)\.?cline$|\/node_modules\/@?cline\//,
  cn: /(^|\/)cn$|\/@continuedev\/cli\//,
  crush: /(^|\/)crush$/,
  'cursor-agent': /(^|\/)cursor-agent(\/|$)/,
  droid: /(^|\/)droid$/,
  goose: /(^|\/)goose$/,
  kiro: /(^|\/)kiro-cli(-chat)?$/,
  openhands: /(^|\/)openhands$/,
  vibe: /(^|\/)vibe$/,
};

/** The name of such an agent among a pane's foreground processes. */
export function unprofiledAmong(foreground: ProcessInfo[]): string | undefined {
  const programs = foreground.map(({ argv }) => programOf(argv).at(-1) ?? '');
  return Object.entries(PROGRAMS).find(([, path]) => programs.some((program) => path.test(program)))?.[0];
}
