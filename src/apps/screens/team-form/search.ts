import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { WORKTREES_DIR } from '../../../base/git/layout.js';
import { outOfReach, unless } from '../../../base/system/expected.js';
import { BOOTSTRAP_FILE, CONFIG_FILE } from '../../../features/teams/plan.js';

const SKIPPED = ['.git', 'node_modules', WORKTREES_DIR];
const DEEPEST = 3;
/** The search stops here, so that the form opens at once in a huge checkout or a home directory. */
const MOST_FOLDERS = 3000;

/** The teams' folders near the top of a workspace, relative to it. */
export function findTeams(workspace: string): string[] {
  const found: string[] = [];
  const folders = [{ path: '.', depth: 0 }];
  for (const { path, depth } of folders) {
    const entries = unless(outOfReach, () => readdirSync(join(workspace, path), { withFileTypes: true })) ?? [];
    if ([CONFIG_FILE, BOOTSTRAP_FILE].every((file) => entries.some(({ name }) => name === file))) found.push(path);
    const below =
      depth < DEEPEST ? entries.filter((entry) => entry.isDirectory() && !SKIPPED.includes(entry.name)) : [];
    for (const { name } of below.slice(0, MOST_FOLDERS - folders.length))
      folders.push({ path: join(path, name), depth: depth + 1 });
  }
  return found.sort();
}
