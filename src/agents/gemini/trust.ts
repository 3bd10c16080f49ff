import { dirname, join } from 'node:path';
import { parseJson } from '../../base/system/expected.js';
import { readText } from '../../base/system/files.js';
import { canonical } from '../../protocol/paths.js';
import { type AgentProcess, environmentOf } from '../process.js';

/** Of the rules that cover a folder, gemini follows the one with the longest path. `home` is its own folder. */
export function trustsFolder(agent: AgentProcess, home: string, dir: string): boolean {
  const file = environmentOf(agent).GEMINI_CLI_TRUSTED_FOLDERS_PATH || join(home, 'trustedFolders.json');
  const rules = Object.entries(parseJson<Record<string, string>>(readText(file) ?? '') ?? {});
  const covers = ([path, level]: [string, string]) =>
    `${dir}/`.startsWith(join(canonical(level === 'TRUST_PARENT' ? dirname(path) : path), '/'));
  const [[, level = ''] = []] = rules.filter(covers).sort(([a], [b]) => b.length - a.length);
  return level.startsWith('TRUST_');
}
