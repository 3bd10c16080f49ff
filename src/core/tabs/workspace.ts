import { readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { outOfReach, unless } from '../../base/system/expected.js';
import { isDirectory } from '../../base/system/files.js';
import { CsError } from '../../protocol/errors.js';
import type { Caller } from '../../protocol/frames.js';
import { canonical, expandHome } from '../../protocol/paths.js';

/** A linked worktree's `.git` is a file that leads to the main checkout's. */
function mainCheckout(root: string): string {
  const common = unless(outOfReach, () => {
    const gitDir = resolve(root, readFileSync(join(root, '.git'), 'utf8').replace('gitdir:', '').trim());
    return resolve(gitDir, readFileSync(join(gitDir, 'commondir'), 'utf8').trim());
  });
  if (!common) return root;
  return canonical(basename(common) === '.git' ? dirname(common) : common);
}

/** The enclosing git checkout, else the directory itself. */
export function workspaceOfDirectory(directory: string): string {
  const start = canonical(directory);
  for (let dir = start; ; dir = dirname(dir)) {
    if (unless(outOfReach, () => statSync(join(dir, '.git')))) return mainCheckout(dir);
    if (dir === dirname(dir)) return start;
  }
}

export function existingDirectory(path: string, base: string): string {
  const directory = resolve(base, expandHome(path));
  if (isDirectory(directory)) return canonical(directory);
  throw new CsError('failed', `${directory} is not a directory; create it, or name one that exists`);
}

export function workspaceOf({ workspace, inheritedWorkspace, cwd }: Caller): string {
  if (workspace) return existingDirectory(workspace, cwd);
  return inheritedWorkspace ? canonical(inheritedWorkspace) : workspaceOfDirectory(cwd);
}

/** Both paths must be canonical. */
export const isWithin = (path: string, root: string): boolean =>
  path === root || path.startsWith(root.endsWith(sep) ? root : root + sep);

export function checkAllowed(directory: string, allowDirs: string[] | undefined): void {
  if (!allowDirs || allowDirs.some((root) => isWithin(directory, canonical(root)))) return;
  const allowed = allowDirs.join(', ') || 'none';
  throw new CsError(
    'forbidden',
    `${directory} is outside allow_dirs (${allowed}); choose a directory inside, or add it to the config`,
  );
}
