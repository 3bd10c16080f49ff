// The variables of a worktree's programs, which must not lead back to the code in the main checkout.
import { existsSync } from 'node:fs';
import { delimiter, join, relative } from 'node:path';
import { listDir, readText } from '../../base/system/files.js';
import { isWithin } from '../../core/tabs/workspace.js';
import { canonical } from '../../protocol/paths.js';

type Env = Record<string, string>;

const CODE_PATHS = ['NODE_PATH', 'PYTHONPATH', 'RUBYLIB', 'PERL5LIB', 'BUNDLE_GEMFILE'];

/** An editable install makes a virtualenv import that checkout's code, wherever it is run. */
function importsFrom(virtualEnv: string, root: string): boolean {
  const folders = listDir(join(virtualEnv, 'lib')).map((name) => join(virtualEnv, 'lib', name, 'site-packages'));
  const pointers = folders.flatMap((dir) =>
    listDir(dir).flatMap((name) => (/\.(pth|egg-link)$|^__editable__/.test(name) ? join(dir, name) : [])),
  );
  return pointers.some((file) => readText(file)?.includes(root));
}

/** `env`, with what points into the checkout `root` pointed at `worktree`. The folder of `program` stays within reach. */
export function environmentFor(worktree: string, root: string, env: Env, program?: string): Env {
  const isInside = (path: string) => path.startsWith('/') && isWithin(canonical(path), root);
  const moved = (path: string) => (isInside(path) ? join(worktree, relative(root, canonical(path))) : path);
  const own = { ...env };
  for (const name of CODE_PATHS) if (env[name]) own[name] = env[name].split(delimiter).map(moved).join(delimiter);

  const { VIRTUAL_ENV: virtualEnv = '', PATH: path } = env;
  const leaks = !!virtualEnv && (isInside(virtualEnv) || importsFrom(virtualEnv, root));
  if (leaks) delete own.VIRTUAL_ENV;
  if (path === undefined) return own;
  const isOfProject = (dir: string) =>
    (leaks && dir === join(virtualEnv, 'bin')) ||
    (isInside(dir) && (dir.endsWith('/node_modules/.bin') || existsSync(moved(dir))));
  const dirs = path.split(delimiter);
  const ofProgram = dirs.filter((dir) => program && isOfProject(dir) && existsSync(join(dir, program)));
  const mapped = dirs.flatMap((dir) => (!isOfProject(dir) ? dir : isInside(dir) ? moved(dir) : []));
  return { ...own, PATH: [...mapped, ...ofProgram].join(delimiter) };
}
