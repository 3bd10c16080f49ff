#!/usr/bin/env node
// Scripts call `cs poke` in loops, so this avoids Node's module loader and keeps the compiled bundle between runs.
const fs = require('node:fs');
const { Script } = require('node:vm');

const dist = `${__dirname}/../dist`;
const filename = `${dist}/cli.cjs`;
// A cache holds only the functions that have run, and loads the quicker for it, so each looped command has its own.
const LOOPED = /^(poke|ask|queue|ls|(t|terminal) (l|list|w|write))(?= |$)/;
const looped = LOOPED.exec(process.argv.slice(2, 4).join(' '))?.[0].replace(' ', '-');
const cacheFile = `${dist}/cli-${looped ?? 'other'}-${process.version}-${process.arch}.cache`;

function readBundle() {
  try {
    return fs.readFileSync(filename, 'utf8');
  } catch (error) {
    if (error.code !== 'ENOENT') throw error;
    const root = require('node:path').dirname(__dirname);
    const remedy = fs.existsSync(`${root}/scripts/setup.mjs`)
      ? `run \`npm run prepare\` in ${root}`
      : `install it again with the command in ${root}/README.md, and without --ignore-scripts`;
    console.error(`cs: this copy is not built; ${remedy}`);
    process.exit(1);
  }
}

const source = `(function (require, __dirname, importBundle) {${readBundle()}\n})`;
const cachedData = fs.existsSync(cacheFile) ? fs.readFileSync(cacheFile) : undefined;
const script = new Script(source, { filename, cachedData });

function saveCache() {
  try {
    fs.accessSync(dist, fs.constants.W_OK);
    fs.writeFileSync(`${cacheFile}.${process.pid}`, script.createCachedData());
    fs.renameSync(`${cacheFile}.${process.pid}`, cacheFile);
  } catch {
    // An installation that cannot be written to is only a little slower.
  }
}
if (!cachedData) process.once('exit', (code) => code === 0 && saveCache());

const importBundle = (name) => import(name.replace(/^\.\//, '../dist/'));
script.runInThisContext()(require, dist, importBundle);
