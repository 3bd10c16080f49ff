// usage: check-layers.mjs [SOURCE_DIR]
// Fails when an import points up the layers of docs/development/architecture.md, or when files or folders import each other in a circle.
// It also fails when core/ takes the time from anything but the clock that it is given, which tests replace.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** From the top. Folders on one line do not import each other. */
const LAYERS = [
  ['apps'],
  ['daemon'],
  ['features'],
  ['work'],
  ['core'],
  ['agents'],
  ['terminal', 'client'],
  ['base'],
  ['protocol'],
];

const root = process.argv[2] ?? fileURLToPath(new URL('../src', import.meta.url));
const files = readdirSync(root, { recursive: true }).filter((file) => /\.tsx?$/.test(file));
const topOf = (file) => file.split('/')[0];
const layerOf = (file) => LAYERS.findIndex((folders) => folders.includes(topOf(file)));

/** Imports of types count too. */
function importsOf(file) {
  const named = readFileSync(join(root, file), 'utf8').matchAll(/(?:from |import ?\(?)'(\.[^']*)\.js'/g);
  return [...named].map(([, path]) => {
    const stem = join(dirname(file), path);
    return existsSync(join(root, `${stem}.tsx`)) ? `${stem}.tsx` : `${stem}.ts`;
  });
}

function circlesIn(edges) {
  const [circles, done] = [[], new Set()];
  const visit = (node, path) => {
    if (path.includes(node)) return void circles.push([...path.slice(path.indexOf(node)), node].join(' -> '));
    if (done.has(node)) return;
    for (const next of new Set(edges.flatMap(([from, to]) => (from === node ? to : [])))) visit(next, [...path, node]);
    done.add(node);
  };
  for (const [from] of edges) visit(from, []);
  return circles;
}

const imports = files.flatMap((file) => importsOf(file).map((imported) => [file, imported]));

/** The two folders, side by side, in which a pair of files part ways. The files directly in a folder join its subfolders. */
function foldersApart(pair) {
  const [from, to] = pair.map((file) => dirname(file).split('/'));
  const depth = from.findIndex((name, at) => name !== to[at]);
  return depth > 0 && to[depth] ? [[from, to].map((path) => path.slice(0, depth + 1).join('/'))] : [];
}
const betweenParts = imports.flatMap(foldersApart);

const OWN_TIME =
  /\b(Date\.now|performance\.now|process\.hrtime|AbortSignal\.timeout|new Date\(\)|setTimeout|setInterval|startTimer|systemClock|node:timers)|(?<![.\w])(pause|within)(?=\()/g;

function ownTimeIn(file) {
  const code = readFileSync(join(root, file), 'utf8').replace(/^\s*(\/\/|\/?\*).*/gm, '');
  return [...new Set(code.match(OWN_TIME))].map((use) => `${file} uses ${use}, and not the injected clock`);
}

const problems = [
  ...files.filter((file) => topOf(file) === 'core').flatMap(ownTimeIn),
  ...files.filter((file) => layerOf(file) < 0).map((file) => `${file} is in no layer`),
  ...imports
    .filter(([from, to]) => topOf(from) !== topOf(to) && layerOf(to) <= layerOf(from))
    .map(([from, to]) => `${from} imports ${to}, which is not below it`),
  ...[imports, betweenParts].flatMap(circlesIn).map((circle) => `circle: ${circle}`),
];
for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
