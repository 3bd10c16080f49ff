#!/usr/bin/env node
// Scripts call `cs poke` in loops, so this avoids Node's module loader and keeps the compiled bundle between runs.
const fs = require('node:fs');
const { Script } = require('node:vm');

const dist = `${__dirname}/../dist`;
const filename = `${dist}/cli.cjs`;
const cacheFile = `${dist}/cli-${process.version}-${process.arch}.cache`;
const source = `(function (require, __dirname, importBundle) {${fs.readFileSync(filename, 'utf8')}\n})`;

function makeCache() {
  fs.accessSync(dist, fs.constants.W_OK);
  const { setFlagsFromString } = require('node:v8');
  setFlagsFromString('--no-lazy');
  const whole = new Script(source, { filename });
  setFlagsFromString('--lazy');
  fs.writeFileSync(`${cacheFile}.${process.pid}`, whole.createCachedData());
  fs.renameSync(`${cacheFile}.${process.pid}`, cacheFile);
}

let cachedData;
try {
  if (fs.existsSync(cacheFile)) cachedData = fs.readFileSync(cacheFile);
  else makeCache();
} catch {
  // An installation that cannot be written to is only a little slower.
}

const importBundle = (name) => import(name.replace(/^\.\//, '../dist/'));
new Script(source, { filename, cachedData }).runInThisContext()(require, dist, importBundle);
