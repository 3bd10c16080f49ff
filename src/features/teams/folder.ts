import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeAtomically } from '../../base/store/folder.js';
import { CsError, toWireError } from '../../protocol/errors.js';
import { checkUnwritten, FOLDERS, type TeamPlan } from './plan.js';

/** `resent` means that a daemon which died may have written some of it already. */
export function writeFolder(plan: TeamPlan, resent: boolean): void {
  const files = Object.entries(plan.files).map(([name, text]) => ({ path: join(plan.dir, name), text }));
  const missing = files.filter(({ path }) => !existsSync(path));
  const isOurs = () => files.every((file) => missing.includes(file) || readFileSync(file.path, 'utf8') === file.text);
  if (plan.isNew && !(resent && isOurs())) checkUnwritten(plan);
  try {
    for (const name of FOLDERS) mkdirSync(join(plan.dir, name), { recursive: true });
    for (const { path, text } of missing) writeAtomically(path, text, 0o666);
  } catch (error) {
    throw new CsError('failed', `cannot write the team's folder (${toWireError(error).message}); name another`);
  }
}
