import * as z from 'zod';
import { RecordFolder } from '../../base/store/folder.js';
import { cachedProjectOf } from '../../core/tabs/stored-workspaces.js';
import { randomId } from '../../protocol/text.js';

const MOST_ENTRIES = 200;
const MOST_CHARACTERS = 4 * 1024 * 1024;

const entry = z.object({ id: z.string().regex(/^\w+$/), workspace: z.string(), text: z.string(), at: z.number() });
type Entry = z.infer<typeof entry>;

/** What was submitted from Rich Prompt. */
export class PromptHistory {
  private readonly folder: RecordFolder<Entry>;
  private loaded: Entry[] | undefined;

  constructor(stateDir: string) {
    this.folder = new RecordFolder(stateDir, 'prompts', entry);
  }

  /** Newest first. Read when first needed, so that it does not slow the daemon's start. */
  private get entries(): Entry[] {
    this.loaded ??= this.folder.loadAll().sort((a, b) => b.at - a.at);
    return this.loaded;
  }

  earlier(workspace: string, back: number): string | undefined {
    const projectOf = cachedProjectOf();
    return this.entries.filter((each) => projectOf(each.workspace) === workspace)[back - 1]?.text;
  }

  add(workspace: string, text: string): void {
    if (this.earlier(workspace, 1) === text) return;
    const added = { id: randomId(), workspace, text, at: Date.now() };
    this.folder.save(added);
    const all = [added, ...this.entries];
    let room = MOST_CHARACTERS;
    this.loaded = all.filter((each, index) => {
      room -= each.text.length;
      return index < MOST_ENTRIES && room >= 0;
    });
    for (const { id } of all.slice(this.loaded.length)) this.folder.remove(id);
  }
}
