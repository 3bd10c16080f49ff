// A check that goes back to the person's checkout would pass whatever a task had done in its worktree.
import { existsSync } from 'node:fs';
import { extname, isAbsolute } from 'node:path';
import type { Git } from '../../base/git/git.js';
import { shellWords } from '../../base/shell-words.js';
import { isDirectory, readText } from '../../base/system/files.js';
import { isWithin } from '../../core/tabs/workspace.js';
import { CsError } from '../../protocol/errors.js';
import { canonical } from '../../protocol/paths.js';

/** How a script finds the folder that it is in. */
const FINDS_ITSELF = /\bdirname\b|\$\{0%|__dirname|__file__|import\.meta|BASH_SOURCE/;

/** Ignored paths are tools, such as `.venv/bin/pytest`, and a shell script works wherever it is started. */
export async function refuseCheckOfCheckout(check: string, checkout: Git): Promise<void> {
  const words = (shellWords(check) ?? []).flatMap((word) => [
    word,
    ...word.replace(/^-\w(?=[/~])/, '').split(/[\s=:;&|()]+/),
  ]);
  for (const word of new Set(words)) {
    const path = word.replace(/^(~|\$HOME|\$\{HOME\})(?=\/)/, () => checkout.env.HOME ?? '');
    if (!isAbsolute(path) || !isWithin(canonical(path), checkout.dir)) continue;
    // What is not there yet, such as a log, is no code of the checkout's.
    if (!existsSync(path.replace(/[^/]*[*?{[].*/, ''))) continue;
    if ((await checkout.ask('check-ignore', '--quiet', '--', canonical(path))) !== undefined) continue;
    const isShellScript = !isDirectory(path) && /^(\.(ba)?sh)?$/.test(extname(path)) && !/makefile$/i.test(path);
    if (!isShellScript || FINDS_ITSELF.test(readText(path) ?? ''))
      throw new CsError(
        'usage',
        `the check names ${word}, so it would test your checkout and not a task's work; give that path relative to where you are`,
      );
  }
}
