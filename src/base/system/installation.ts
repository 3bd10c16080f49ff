import { join } from 'node:path';

// Every bundle lies directly in dist/.
export const packageRoot = join(__dirname, '..');

export const templatePath = (...parts: string[]): string => join(packageRoot, 'templates', ...parts);

export const bundlePath = (name: string): string => join(packageRoot, 'dist', `${name}.mjs`);

/** Runs this very `cs` whatever the PATH, as other programs have the same name. */
export const csArgv: readonly [string, string] = [process.execPath, join(packageRoot, 'bin', 'cs.cjs')];
