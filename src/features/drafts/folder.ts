// What is done to a draft folder on disk. It lies in a checkout that others write to, so nothing there is trusted.

import { lstatSync, mkdirSync, readdirSync, rmdirSync, unlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { refusedBySystem, unless } from '../../base/system/expected.js';
import { readText } from '../../base/system/files.js';
import { canonical } from '../../protocol/paths.js';

export const DRAFT_FILE = 'draft.md';
const IGNORE_FILE = '.gitignore';
/** Left behind by a popup that is killed as it saves. */
const HALF_SAVED = `${DRAFT_FILE}.tmp`;

export const draftFolder = z.object({
  /** A tab's id, or a new one for a group's folder. */
  id: z.string().regex(/^\w+$/),
  name: z.string(),
  /** The folder is removed when the last of these tabs ends. */
  tabs: z.array(z.string()),
  dir: z.string(),
  /** What cs created, which is all that it ever deletes: the folder, `Drafts/` above it, and files in it. */
  madeDir: z.boolean(),
  madeParent: z.boolean(),
  files: z.array(z.string().regex(/^[^/]+$/)),
});

export type DraftFolder = z.infer<typeof draftFolder>;

export const entryAt = (path: string) => unless(refusedBySystem, () => lstatSync(path));

/** No part of the path is a symlink. */
export const isDirect = (path: string): boolean => canonical(path) === path && !entryAt(path)?.isSymbolicLink();

export const isDirectoryOrAbsent = (path: string): boolean => entryAt(path)?.isDirectory() ?? true;

/** A folder of the user's can be shared, unless it holds a symlink or has ignore rules of its own. */
export function canShare(dir: string): boolean {
  const entries = entryAt(dir)?.isDirectory()
    ? unless(refusedBySystem, () => readdirSync(dir, { withFileTypes: true }))
    : undefined;
  return entries?.every((entry) => !entry.isSymbolicLink() && entry.name !== IGNORE_FILE) ?? false;
}

/** Makes the folder if it is missing, and hides what cs created in it from git. */
export function prepare({ dir, madeDir, files }: DraftFolder): void {
  mkdirSync(dir, { recursive: true });
  const own = [IGNORE_FILE, HALF_SAVED, ...files].map((name) => `/${name.replace(/[\\*?[ ]/g, '\\$&')}`);
  const file = join(dir, IGNORE_FILE);
  const rules = `${(madeDir ? ['*'] : own).join('\n')}\n`;
  if (readText(file) === rules) return;
  unless(refusedBySystem, () => unlinkSync(file));
  writeFileSync(file, rules, { flag: 'wx' });
}

/** Never recursive: a folder that still holds something of the user's stays. */
export function discard({ dir, madeDir, madeParent, files }: DraftFolder): void {
  if (!isDirect(dir)) return;
  for (const name of [...files, HALF_SAVED, IGNORE_FILE]) unless(refusedBySystem, () => unlinkSync(join(dir, name)));
  if (madeDir) unless(refusedBySystem, () => rmdirSync(dir));
  if (madeParent) unless(refusedBySystem, () => rmdirSync(dirname(dir)));
}
