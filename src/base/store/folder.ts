import { appendFileSync, existsSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type * as z from 'zod';
import { CsError, errorCode } from '../../protocol/errors.js';
import { FORMAT } from '../../protocol/version.js';
import { report } from '../system/diagnostics.js';
import { parseJson } from '../system/expected.js';
import { listDir, makePrivateDir } from '../system/files.js';

const TEMPORARY = '.tmp';

/** A reader sees the old file or the new one, whenever the writer dies and however full the disk. */
export function writeAtomically(file: string, data: string | Uint8Array, mode = 0o600): void {
  try {
    writeFileSync(file + TEMPORARY, data, { mode });
    renameSync(file + TEMPORARY, file);
  } catch (error) {
    rmSync(file + TEMPORARY, { force: true });
    throw error;
  }
}

/** Makes files and folders survive a power cut, off the event loop. */
export async function flush(paths: string[]): Promise<void> {
  await Promise.all(
    paths.map(async (path) => {
      const handle = await open(path, 'r');
      await handle.sync().finally(() => handle.close());
    }),
  );
}

const damagedDir = (stateDir: string) => join(stateDir, 'damaged');

export const damagedFiles = (stateDir: string): string[] =>
  listDir(damagedDir(stateDir)).map((name) => join(damagedDir(stateDir), name));

export const newerFormat = (file: string, format: number): CsError =>
  new CsError('failed', `${file} was written by a newer cs (format ${format}); upgrade cs-tmux`);

/** Only for a file that is proven damaged. One that met a passing error must stay where it is. */
export function moveAside(stateDir: string, file: string, name = basename(file)): void {
  makePrivateDir(damagedDir(stateDir));
  renameSync(file, join(damagedDir(stateDir), name));
}

export function keepAside(stateDir: string, name: string, content: string): void {
  makePrivateDir(damagedDir(stateDir));
  writeAtomically(join(damagedDir(stateDir), name), content);
}

function readStored(file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    throw new CsError(
      'failed',
      `cannot read ${file} (${errorCode(error)}); it was left as it is, so mend that and try again`,
    );
  }
}

/** A crash or a full disk can cut the last line short. */
function lastWholeRevision(text: string): { format?: unknown } | undefined {
  for (const line of text.split('\n').reverse()) {
    const revision = line.startsWith('{"format"') && parseJson<object>(line);
    if (revision) return revision;
  }
  return parseJson(text);
}

/** A folder of versioned records, one file each with a line of JSON for each revision, written by the daemon alone. */
export class RecordFolder<Item extends { id: string }> {
  readonly dir: string;

  constructor(
    private readonly stateDir: string,
    name: string,
    private readonly schema: z.ZodType<Item>,
  ) {
    this.dir = join(stateDir, name);
    makePrivateDir(this.dir);
  }

  fileOf(id: string): string {
    return join(this.dir, `${id}.json`);
  }

  loadAll(): Item[] {
    return readdirSync(this.dir).flatMap((name) => {
      if (name.endsWith(TEMPORARY)) rmSync(join(this.dir, name), { force: true });
      return (name.endsWith('.json') && this.load(basename(name, '.json'))) || [];
    });
  }

  save(item: Item): void {
    writeAtomically(this.fileOf(item.id), JSON.stringify({ format: FORMAT, ...item }));
  }

  /** As `save`, for a record that exists and changes only a few times: adding a line costs a twentieth of replacing a file. */
  revise(item: Item): void {
    appendFileSync(this.fileOf(item.id), `\n${JSON.stringify({ format: FORMAT, ...item })}`, { mode: 0o600 });
  }

  remove(id: string): void {
    rmSync(this.fileOf(id), { force: true });
  }

  wasSetAside(id: string): boolean {
    return existsSync(join(damagedDir(this.stateDir), this.nameAside(id)));
  }

  /** Every record but a message reads the same in formats 1 and 2. */
  load(id: string): Item | undefined {
    const file = this.fileOf(id);
    const stored = lastWholeRevision(readStored(file).toString());
    const format = typeof stored?.format === 'number' ? stored.format : 0;
    if (format > FORMAT) throw newerFormat(file, format);
    const { data, error } = this.schema.safeParse(stored);
    if (data && format > 0) return data;
    report(`${file} is damaged`, error?.message);
    moveAside(this.stateDir, file, this.nameAside(id));
    return undefined;
  }

  private nameAside(id: string): string {
    return `${basename(this.dir)}-${id}.json`;
  }
}
