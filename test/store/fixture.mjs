import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { ROOT } from '../support/world.mjs';

/** What differs between machines, and the names that stand for it in a fixture. Longer places come first. */
export const placesOf = (world, stateDir) => ({
  '<state>': stateDir,
  '<world>': world.root,
  '<path>': world.env.PATH,
  '<checkout>/': ROOT,
  '<node>': process.execPath,
  '@<host>': `@${hostname()}`,
});

/** Lays a fixture's files out in `world` as if they had been stored just now, so that none has expired. */
export function layOut(fixture, world, stateDir) {
  const { recordedAt, files } = JSON.parse(readFileSync(fixture, 'utf8'));
  const places = Object.entries(placesOf(world, stateDir));
  const shift = Date.now() - recordedAt;
  const local = (text) =>
    places
      .reduce((result, [name, place]) => result.replaceAll(name, place), text)
      .replace(/(?<=":)\d{13}\b/g, (time) => Number(time) + shift);
  for (const [file, content] of Object.entries(files))
    world.file(local(file), local(content), content.startsWith('#!') ? 0o700 : 0o600);
}
