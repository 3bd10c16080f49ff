// The config is the user's file: its comments, order, line ends, mode and symlink all stay.

import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { stringify } from 'smol-toml';
import { writeAtomically } from '../../base/store/folder.js';
import { unless } from '../../base/system/expected.js';
import { makePrivateDir } from '../../base/system/files.js';
import { parseToml } from '../../base/toml.js';
import { CsError, isCsError } from '../../protocol/errors.js';
import { canonical } from '../../protocol/paths.js';

type Kind = 'nodes' | 'agents';
type Document = Partial<Record<Kind, Record<string, unknown>>>;

const parse = (text: string, file: string) => parseToml(Buffer.from(text), file) as Document;

/** The parsed config without one table, as JSON for comparing. */
function apartFrom(kind: Kind, name: string, text: string, file: string): string {
  const { [kind]: tables = {}, ...rest } = parse(text, file);
  return JSON.stringify([rest, Object.entries(tables).filter(([key]) => key !== name)]);
}

/** Saves the edit only if it adds or removes that table and changes nothing else. */
function edit(
  file: string,
  kind: Kind,
  name: string,
  wanted: 'add' | 'remove',
  change: (text: string) => string,
): void {
  const place = canonical(file);
  const before = existsSync(place) ? readFileSync(place, 'utf8') : '';
  const after = change(before);
  const sound = unless(
    isCsError,
    () =>
      Object.hasOwn(parse(after, file)[kind] ?? {}, name) === (wanted === 'add') &&
      apartFrom(kind, name, after, file) === apartFrom(kind, name, before, file),
  );
  if (!sound)
    throw new CsError(
      'failed',
      `${file} does not list its ${kind} as [${kind}.NAME] tables; ${wanted} "${name}" there yourself`,
    );
  makePrivateDir(dirname(place));
  writeAtomically(place, after, statSync(place, { throwIfNoEntry: false })?.mode);
}

export function addTable(file: string, kind: Kind, name: string, settings: object): string {
  const table = stringify({ [kind]: { [name]: settings } }).trim();
  edit(file, kind, name, 'add', (text) => {
    const gap = text === '' ? '' : text.endsWith('\n') ? '\n' : '\n\n';
    return text + `${gap}${table}\n`.replaceAll('\n', text.includes('\r\n') ? '\r\n' : '\n');
  });
  return table;
}

export function removeTable(file: string, kind: Kind, name: string): void {
  edit(file, kind, name, 'remove', (text) => {
    const lines = text.split(/(?<=\n)/);
    const isHeader = (line: string) => /^\s*\[/.test(line);
    const names = (line: string) => unless(isCsError, () => Object.hasOwn(parse(line, file)[kind] ?? {}, name));
    let start = lines.findIndex((line) => isHeader(line) && names(line));
    if (start < 0) return text;
    const next = lines.findIndex((line, index) => index > start && isHeader(line));
    // Comments after the table's last key belong to the next table.
    const last = lines.slice(0, next < 0 ? undefined : next).findLastIndex((line) => !/^\s*(#|$)/.test(line));
    if (lines[start - 1]?.trim() === '') start--;
    return lines.toSpliced(start, last + 1 - start).join('');
  });
}
