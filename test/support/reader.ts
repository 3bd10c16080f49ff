import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from './world.mjs';

export const readerCommand = (file) => `stty raw -echo; : >'${file}'; exec cat >>'${file}'`;

/** A tab that stores every byte typed into it. */
export async function rawReader(world, name, ...flags) {
  const file = join(world.root, `${encodeURIComponent(name)}.bytes`);
  const tab = await world.open(name, '--command', readerCommand(file), ...flags);
  const bytes = () => readFileSync(file);
  await until(bytes, 'the reader to start');
  const received = (length) => until(() => bytes().length >= length && bytes(), `${length} bytes`);
  return { ...tab, file, bytes, received };
}
