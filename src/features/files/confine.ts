import { lstatSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import { outOfReach, unless } from '../../base/system/expected.js';
import { isWithin } from '../../core/tabs/workspace.js';
import { CsError } from '../../protocol/errors.js';
import { canonical } from '../../protocol/paths.js';

/** Where `path` really leads, which must be inside `root`. It need not exist. */
export function confine(root: string, path: string): string {
  const refuse = (cause: string) =>
    new CsError('forbidden', `"${path}" ${cause}; name a path inside the workspace ${root}`);
  if (path.split('/').includes('..')) throw refuse('has ".." in it');
  const wanted = resolve(root, path);
  const real = canonical(wanted);
  if (!isWithin(real, root)) throw refuse(isWithin(wanted, root) ? 'leads out by a symlink' : 'is outside');
  // A link that is left after resolving leads nowhere yet, and writing through it could create a file anywhere.
  for (let part = real; part !== root; part = dirname(part)) {
    const stats = unless(outOfReach, () => lstatSync(part));
    if (stats?.isSymbolicLink()) throw refuse('is behind a broken symlink');
    if (stats && part !== real && !stats.isDirectory())
      throw new CsError(
        'failed',
        `${relative(root, part)} is not a directory; name a path that does not go through it`,
      );
  }
  return real;
}
