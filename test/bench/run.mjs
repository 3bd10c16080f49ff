// usage: run.mjs [WORD...]
// Runs each *.bench.mjs beside it, or those whose name holds a WORD. Each exports a function that yields rows.
import { readdirSync } from 'node:fs';
import { availableParallelism, loadavg } from 'node:os';
import { installBuilt } from '../support/package.mjs';
import { useProgram, World } from '../support/world.mjs';
import { inWorld } from './measure.mjs';

const words = process.argv.slice(2);
const files = readdirSync(import.meta.dirname).filter(
  (name) => name.endsWith('.bench.mjs') && (words.length === 0 || words.some((word) => name.includes(word))),
);

const figure = (value, unit) => `${Number(value.toPrecision(3))} ${unit}`;

/** `target` is a ratio when the row has a baseline, and otherwise a value in the row's unit. */
function describe({ measure, value, unit = 'ms', baseline, against, target }) {
  const score = baseline === undefined ? value : value / baseline;
  const scale = baseline === undefined ? unit : 'times';
  const cells = [
    measure,
    figure(value, unit),
    against ? `${against}: ${figure(baseline, unit)}` : '',
    against ? figure(score, scale) : '',
  ];
  return `| ${[...cells, target === undefined ? '' : `${figure(target, scale)}: ${score <= target ? 'met' : 'MISSED'}`].join(' | ')} |`;
}

console.log(`Node ${process.version}, ${availableParallelism()} cores, load ${loadavg()[0].toFixed(1)}\n`);
console.log('| Measure | cs | Baseline | Ratio | Target |\n|---|---|---|---|---|');
await inWorld(new World(), async (world) => {
  useProgram(`${await installBuilt(world)}/bin/cs`);
  for (const file of files) {
    const { default: bench } = await import(`./${file}`);
    for await (const row of bench()) console.log(describe(row));
  }
});
