import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { inDatabase } from '../support/database.mjs';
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

/** The statements that make a database again. Every text in it must be UTF-8. */
export function dump(database) {
  const text = (value) => `'${value.replaceAll("'", "''")}'`;
  const literal = (value) => {
    if (value instanceof Uint8Array) return `cast(${text(Buffer.from(value).toString())} as blob)`;
    return typeof value === 'string' ? text(value) : String(value);
  };
  const schema = database.all('select type, name, sql from sqlite_master where sql is not null');
  const rows = schema
    .filter(({ type }) => type === 'table')
    .flatMap(({ name }) =>
      database
        .all(`select * from ${name}`)
        .map((row) => `insert into ${name} values (${Object.values(row).map(literal).join(', ')})`),
    );
  return [
    ...schema.map(({ sql }) => sql),
    ...rows,
    `pragma user_version = ${database.get('pragma user_version').user_version}`,
  ];
}

/** Lays a fixture's files out in `world` as if they had been stored just now, so that none has expired. */
export function layOut(fixture, world, stateDir) {
  const { recordedAt, files, database = [] } = JSON.parse(readFileSync(fixture, 'utf8'));
  const places = Object.entries(placesOf(world, stateDir));
  const shift = Date.now() - recordedAt;
  const local = (text) =>
    places
      .reduce((result, [name, place]) => result.replaceAll(name, place), text)
      .replace(/(?<=":|, )\d{13}\b/g, (time) => Number(time) + shift);
  for (const [file, content] of Object.entries(files))
    world.file(local(file), local(content), content.startsWith('#!') ? 0o700 : 0o600);
  if (database.length > 0) inDatabase(stateDir, (open) => open.exec(database.map(local).join(';\n')));
}
