// usage: daemon.mjs TMUX_SOCKET
// Runs start.ts from V8's code cache, as the first command after a login or a crash waits for it.
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { outOfReach, refusedBySystem, unless } from '../base/system/expected.js';

/** When to save the code cache, which holds only the functions that have run by then. */
const WARM_MS = 2000;

// By default V8 lets the heap grow to four times what is in use before it collects.
setFlagsFromString('--heap-growing-percent=30');
// Optimising SQLite's code would take 40 MB more. This must be set before it is loaded.
setFlagsFromString('--liftoff-only');

const filename = `${__dirname}/daemon-start.cjs`;
const cacheFile = `${__dirname}/daemon-${process.version}-${process.arch}.cache`;
const cachedData = unless(outOfReach, () => readFileSync(cacheFile));
const script = new Script(`(function (require, __dirname) {${readFileSync(filename, 'utf8')}\n})`, {
  filename,
  cachedData,
});

function saveCache(): void {
  writeFileSync(`${cacheFile}.${process.pid}`, script.createCachedData());
  renameSync(`${cacheFile}.${process.pid}`, cacheFile);
}
// An installation that cannot be written to is only a little slower.
if (!cachedData) setTimeout(() => unless(refusedBySystem, saveCache), WARM_MS).unref();

script.runInThisContext()(createRequire(filename), __dirname);
