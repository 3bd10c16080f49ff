// Gives a new worktree what git does not: the ignored files that it needs, and the user's set-up command.
import { createHash } from 'node:crypto';
import { existsSync, lstatSync, writeFileSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Git } from '../../base/git/git.js';
import { WORKTREES_DIR } from '../../base/git/layout.js';
import { changesIn } from '../../base/git/status.js';
import { type Bounds, type Ran, runLine } from '../../base/system/bounded-run.js';
import { parseJson } from '../../base/system/expected.js';
import { listDir, readText } from '../../base/system/files.js';
import { CsError } from '../../protocol/errors.js';

const INCLUDE_FILE = '.worktreeinclude';
const LONGEST_SET_UP_MS = 30 * 60_000;
/** Folders that a tool fills, and can fill again. */
const REMADE =
  /^(node_modules|\.?venv|__pycache__|\.(pytest|mypy|ruff)_cache|\.(tox|next|nuxt|turbo|gradle|parcel-cache))$/;

interface Manifest {
  pending: boolean;
  /** For each ignored file or folder that set-up left. */
  stamps: Record<string, string>;
}

const manifestFile = async (tree: Git) => join(await tree.run('rev-parse', '--absolute-git-dir'), 'cs-set-up.json');

const readManifest = async (tree: Git) => parseJson<Manifest>(readText(await manifestFile(tree)) ?? '');

const writeManifest = async (tree: Git, manifest: Manifest) =>
  writeFileSync(await manifestFile(tree), JSON.stringify(manifest));

export const markForSetUp = (tree: Git): Promise<void> => writeManifest(tree, { pending: true, stamps: {} });

/** Whether a tool can regenerate the folder: by its name, or by a CACHEDIR.TAG, as in cargo's `target`. */
export const isRemade = (path: string) => REMADE.test(basename(path)) || existsSync(join(path, 'CACHEDIR.TAG'));

export function stampOf(path: string): string {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return `${stats?.size} ${stats?.mtimeMs}`;
  const inside = listDir(path).flatMap((name) => (isRemade(join(path, name)) ? [] : [name, stampOf(join(path, name))]));
  return createHash('sha1').update(inside.join('\0')).digest('hex');
}

/** The `ignored` files that neither a tool nor set-up could make again. */
export async function irreplaceable(ignored: string[], tree: Git): Promise<string[]> {
  const { stamps = {} } = (await readManifest(tree)) ?? {};
  return ignored.filter((file) => !isRemade(join(tree.dir, file)) && stamps[file] !== stampOf(join(tree.dir, file)));
}

/** Returns the names of the files. */
export async function copyIncluded(source: Git, tree: string): Promise<string[]> {
  if (!existsSync(join(source.dir, INCLUDE_FILE))) return [];
  const wanted = ['--others', '--ignored', `--exclude-from=${INCLUDE_FILE}`, '--', `:!${WORKTREES_DIR}`];
  const { stdout } = await source.start(
    ['check-ignore', '-z', '--stdin'],
    await source.run('ls-files', '-z', ...wanted),
  );
  // A name that ends in a slash is another repository.
  const files = stdout.split('\0').filter((name) => name && !name.endsWith('/'));
  for (const file of files)
    await cp(join(source.dir, file), join(tree, file), { force: false, verbatimSymlinks: true });
  return files;
}

export class SetUpFailure extends CsError {
  constructor(readonly ran: Ran) {
    const cause = `worktree_setup exited ${ran.exitCode}, so nothing was started${ran.output && `: ${ran.output.slice(-500)}`}`;
    super('failed', `${cause}; correct it in the config, the team file or --setup`);
  }
}

export async function runSetUp(
  command: string | undefined,
  tree: Git,
  source: Git,
  bounds: Pick<Bounds, 'signal' | 'task'> = {},
): Promise<SetUpFailure | undefined> {
  if (!command) return undefined;
  const env = { ...tree.env, CS_MAIN_CHECKOUT: source.dir };
  const place = { cwd: tree.dir, env, timeoutMs: LONGEST_SET_UP_MS, leavesRunning: true };
  const ran = await runLine(command, { ...place, ...bounds });
  return ran.exitCode === 0 ? undefined : new SetUpFailure(ran);
}

/** Does nothing if set-up has already succeeded. `source` is the top of the checkout to copy from. */
export async function setUp(tree: Git, source: Git, command: string | undefined): Promise<void> {
  if (!(await readManifest(tree))?.pending) return;
  await copyIncluded(source, tree.dir);
  const failure = await runSetUp(command, tree, source);
  const made = (await changesIn(tree)).ignored.filter((file) => !isRemade(join(tree.dir, file)));
  const stamps = Object.fromEntries(made.map((file) => [file, stampOf(join(tree.dir, file))]));
  await writeManifest(tree, { pending: !!failure, stamps });
  if (failure) throw failure;
}
