import type { Config } from '../../core/config/config.js';
import { commandOf, promptOf } from '../../core/tabs/plan.js';
import { CsError } from '../../protocol/errors.js';
import type { NewTab } from '../../protocol/methods/tabs.js';

export const presetOf = ({ preset }: NewTab, { presets }: Config) =>
  preset !== undefined && Object.hasOwn(presets, preset) ? presets[preset] : undefined;

/** Spells out a preset of this machine's, which the node does not have. Any other name is left for the node's config. */
export function withPresetApplied(request: NewTab, config: Config): NewTab {
  const preset = presetOf(request, config);
  if (!preset) return request;
  if (request.command) throw new CsError('usage', 'a tab runs a command or a preset; pass only one');
  return {
    ...request,
    preset: undefined,
    // Only an agent's tab gets a suffix when the name is in use.
    name: request.name ?? (request.byAgent ? request.preset : undefined),
    command: commandOf(preset),
    path: request.path || preset.working_dir,
    restart: request.restart ?? preset.restart,
    env: { ...preset.env, ...request.env },
    prompt: promptOf(request, preset),
  };
}
