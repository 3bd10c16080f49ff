// Other versions of the programs that `cs` depends on, installed from conda-forge into .cache/versions.
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { ROOT } from '../support/world.mjs';

const NO_MICROMAMBA =
  'these tests need micromamba on the PATH; install it with your package manager (`brew install micromamba`), or as the Mamba manual describes';

/** Installs a package such as `tmux=3.4` once, and returns the folder of its programs. */
export async function installed(spec) {
  const prefix = join(ROOT, '.cache/versions', spec.replace(/[^\w.]+/g, '-'));
  const whole = join(prefix, '.installed');
  if (!existsSync(whole)) {
    rmSync(prefix, { recursive: true, force: true });
    await execa('micromamba', ['create', '-y', '-p', prefix, '-c', 'conda-forge', spec]).catch((error) => {
      throw error.code === 'ENOENT' ? new Error(NO_MICROMAMBA) : error;
    });
    writeFileSync(whole, '');
  }
  return join(prefix, 'bin');
}

/** A PATH on which that package's programs come first. */
export const pathWith = async (spec) => `${await installed(spec)}:${process.env.PATH}`;
