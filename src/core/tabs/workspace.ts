import { resolve, sep } from 'node:path';
import { checkoutAround, projectOf, workingTreeOf } from '../../base/git/layout.js';
import { isDirectory } from '../../base/system/files.js';
import { CsError } from '../../protocol/errors.js';
import type { Caller } from '../../protocol/frames.js';
import { canonical, expandHome } from '../../protocol/paths.js';

/** The project of the enclosing git checkout, else the directory itself. */
export const workspaceOfDirectory = (directory: string): string =>
  checkoutAround(directory)?.project ?? projectOf(canonical(directory));

export function existingDirectory(path: string, base: string): string {
  const directory = resolve(base, expandHome(path));
  if (isDirectory(directory)) return canonical(directory);
  throw new CsError('failed', `${directory} is not a directory; create it, or name one that exists`);
}

export function workspaceOf({ workspace, inheritedWorkspace, cwd }: Caller): string {
  if (workspace) return projectOf(existingDirectory(workspace, cwd));
  return inheritedWorkspace ? projectOf(canonical(inheritedWorkspace)) : workspaceOfDirectory(cwd);
}

/** Where the workspace's files are, which for a bare repository is one of its worktrees. */
export const rootOf = (caller: Caller): string => workingTreeOf(workspaceOf(caller), caller.cwd);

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
