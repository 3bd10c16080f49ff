import { existsSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { canonical } from '../../protocol/paths.js';
import { findProgram } from './files.js';

// Every bundle lies directly in dist/.
export const packageRoot = join(__dirname, '..');

export const templatePath = (...parts: string[]): string => join(packageRoot, 'templates', ...parts);

export const bundlePath = (name: string): string => join(packageRoot, 'dist', `${name}.mjs`);

/** fnm makes a link for each shell, and these folders are emptied at logout. */
const PASSING = /\/fnm_multishells\/|^\/run\/user\//;

function linkToThisNode(): string | undefined {
  // A path that names no version, such as /usr/bin/node, already lasts.
  if (!/\d/.test(process.execPath)) return undefined;
  const onPath = (process.env.PATH ?? '').split(delimiter).map((dir) => join(dir, 'node'));
  const homebrews = process.execPath.replace(/\/Cellar\/([^/]+)\/[^/]+\//, '/opt/$1/');
  return [process.argv0, ...onPath, homebrews].find(
    (path) =>
      isAbsolute(path) &&
      path !== process.execPath &&
      !PASSING.test(path) &&
      existsSync(path) &&
      canonical(path) === process.execPath,
  );
}

let node: string | undefined;

/** A path of this Node that outlasts an upgrade. `process.execPath` has its links resolved, and so names one version. */
export function nodePath(): string {
  if (node && existsSync(node)) return node;
  node = existsSync(process.execPath) ? linkToThisNode() : findProgram('node');
  node ??= process.execPath;
  return node;
}

/** Runs this very `cs` whatever the PATH, as other programs have the same name. */
export const csCommand = (): [string, string] => [nodePath(), join(packageRoot, 'bin', 'cs.cjs')];
