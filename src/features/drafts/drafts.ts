import { accessSync, constants, copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, extname, join } from 'node:path';
import { workingTreeOf } from '../../base/git/layout.js';
import { RecordFolder } from '../../base/store/folder.js';
import { report } from '../../base/system/diagnostics.js';
import { refusedBySystem, unless } from '../../base/system/expected.js';
import { listDir, makePrivateDir } from '../../base/system/files.js';
import type { Ending, TabRegistry } from '../../core/tabs/registry.js';
import type { Tab } from '../../core/tabs/tab.js';
import { imageType } from '../../protocol/attachments.js';
import { CsError } from '../../protocol/errors.js';
import { RETENTION_MS } from '../../protocol/limits.js';
import { canonical } from '../../protocol/paths.js';
import { randomId } from '../../protocol/text.js';
import { asFileName, numberedNames } from './file-names.js';
import {
  canShare,
  DRAFT_FILE,
  type DraftFolder,
  discard,
  draftFolder,
  entryAt,
  isDirect,
  isDirectoryOrAbsent,
  prepare,
} from './folder.js';

const unsentDir = (stateDir: string) => join(stateDir, 'unsent-drafts');

/** Copies a draft that holds text, and its media, into the state folder. */
function keepUnsent(stateDir: string, { id, name, dir, files }: DraftFolder): void {
  const isFile = (file: string) => entryAt(join(dir, file))?.isFile();
  if (!isDirect(dir) || !isFile(DRAFT_FILE) || !readFileSync(join(dir, DRAFT_FILE), 'utf8').trim()) return;
  const kept = join(unsentDir(stateDir), `${asFileName(name)}-${id}`);
  makePrivateDir(kept);
  for (const file of [...new Set([DRAFT_FILE, ...files])].filter(isFile))
    copyFileSync(join(dir, file), join(kept, file));
}

function pruneUnsent(stateDir: string): void {
  for (const name of listDir(unsentDir(stateDir))) {
    const kept = join(unsentDir(stateDir), name);
    if (Date.now() - (entryAt(kept)?.mtimeMs ?? 0) > RETENTION_MS) rmSync(kept, { recursive: true, force: true });
  }
}

const PRUNE_EVERY_MS = 60 * 60 * 1000;

/** A name that needs no quoting in a shell or in markdown, and whose extension shows that it is an image. */
function attachmentName(fileName: string | undefined, image: string | undefined): string {
  const given = basename(fileName ?? (image ? 'image' : 'attachment')).replace(/[^\p{L}\p{N}\p{M}._-]+/gu, '-');
  const extension = extname(given).slice(0, 16);
  const stem = asFileName(given.slice(0, given.length - extname(given).length).replace(/^\.+/, '')) || 'file';
  return stem + (image ? `.${image}` : extension);
}

/** The draft folder of each tab, from its first use until the tab ends. */
export class Drafts {
  private readonly folders = new Map<string, DraftFolder>();
  private readonly records: RecordFolder<DraftFolder>;

  constructor(
    private readonly stateDir: string,
    private readonly registry: TabRegistry,
  ) {
    this.records = new RecordFolder(stateDir, 'drafts', draftFolder);
    for (const folder of this.records.loadAll()) this.folders.set(folder.id, folder);
    this.discardOrphans('vanished');
    registry.removed.on(({ ending }) => this.discardOrphans(ending));
    pruneUnsent(stateDir);
    setInterval(() => pruneUnsent(stateDir), PRUNE_EVERY_MS);
  }

  /** The path of the tab's draft, which exists once this returns. */
  open(tab: Tab): string {
    const folder = this.folderOf([tab]);
    const path = join(folder.dir, DRAFT_FILE);
    if (!entryAt(path)) this.create(folder, DRAFT_FILE, '');
    if (entryAt(path)?.isFile()) return path;
    throw new CsError('failed', `${path} is not an ordinary file; move it away`);
  }

  /** The same bytes under the same name are stored once, so a resend or a repeat gives the same path. */
  attach(tabs: [Tab, ...Tab[]], fileName: string | undefined, bytes: Buffer): string {
    const folder = this.folderOf(tabs);
    const names = numberedNames(attachmentName(fileName, imageType(bytes)));
    for (;;) {
      const name = names.next().value;
      if (name.toLowerCase().startsWith(DRAFT_FILE)) continue;
      const path = join(folder.dir, name);
      const entry = entryAt(path);
      if (!entry) this.create(folder, name, bytes);
      if (!entry || (entry.isFile() && entry.size === bytes.length && readFileSync(path).equals(bytes))) return path;
    }
  }

  /** Stores the name before writing, so that a crash leaves no untracked file. */
  private create(folder: DraftFolder, name: string, content: string | Buffer): void {
    this.save({ ...folder, files: [...new Set([...folder.files, name])] });
    writeFileSync(join(folder.dir, name), content, { flag: 'wx', mode: 0o600 });
  }

  private save(folder: DraftFolder): DraftFolder {
    this.records.save(folder);
    this.folders.set(folder.id, folder);
    prepare(folder);
    return folder;
  }

  private folderOf(tabs: [Tab, ...Tab[]]): DraftFolder {
    const [tab] = tabs;
    const ids = tabs.map(({ id }) => id);
    const known = [...this.folders.values()].find((folder) => folder.tabs.join() === ids.join());
    if (known && isDirect(known.dir) && isDirectoryOrAbsent(known.dir)) {
      prepare(known);
      return known;
    }
    const owner = tabs.length > 1 ? { id: `g${randomId(9)}`, name: tab.record.group } : { id: tab.id, name: tab.name };
    const place = this.placeFor(owner.name, workingTreeOf(tab.record.workspace, tab.record.cwd));
    return this.save({ ...owner, id: known?.id ?? owner.id, tabs: ids, files: [], ...place });
  }

  private placeFor(name: string, workspace: string): Pick<DraftFolder, 'dir' | 'madeDir' | 'madeParent'> {
    const inWorkspace = join(canonical(workspace), 'Drafts');
    const writable = unless(
      refusedBySystem,
      () => accessSync(entryAt(inWorkspace) ? inWorkspace : workspace, constants.W_OK) ?? true,
    );
    const usable = writable && isDirectoryOrAbsent(inWorkspace);
    // Resolved, since a file system that ignores case may know it as `drafts`.
    const parent = canonical(usable ? inWorkspace : join(this.stateDir, 'Drafts'));
    const siblings = [...this.folders.values()].filter(({ dir }) => dirname(dir) === parent);
    const madeParent = !entryAt(parent) || siblings.some((sibling) => sibling.madeParent);
    const names = numberedNames(asFileName(name), '');
    for (;;) {
      const dir = join(parent, names.next().value);
      if (siblings.some((sibling) => sibling.dir === dir)) continue;
      if (!entryAt(dir) || canShare(dir)) return { dir: canonical(dir), madeDir: !entryAt(dir), madeParent };
    }
  }

  private discardOrphans(ending: Ending): void {
    for (const folder of this.folders.values()) {
      if (folder.tabs.some((id) => this.registry.get(id))) continue;
      try {
        if (ending === 'vanished') keepUnsent(this.stateDir, folder);
        discard(folder);
        this.records.remove(folder.id);
        this.folders.delete(folder.id);
      } catch (error) {
        report(`cannot put away ${folder.dir}`, error);
      }
    }
  }
}
