// The files from which an agent takes a project's instructions, so that an author cannot instruct its reviewer.

import { posix } from 'node:path';
import type { Git } from '../../base/git/git.js';
import { changesBetween, SUBMODULE, SYMLINK, treeOfFiles, withoutChanges, writeFiles } from '../worktrees/trees.js';

/** What agents read from a project as their own instructions and settings. A folder's name may be a link. */
const INSTRUCTS_AN_AGENT =
  /(^|\/)((CLAUDE|AGENTS?|GEMINI|QWEN)(\.\w+)?\.md|copilot-instructions\.md|\.mcp\.json|(opencode|kilo)\.jsonc?|\.github)$|(^|\/)\.(claude|codex|agents|gemini|qwen|opencode|kilo(code)?|kimi(-code)?|pi|github\/instructions)(\/|$)/i;

const IMPORT = /(?<![a-z\d`])@((?:\\ |[^\s#])+)/gi;
/** As many as Linux follows in one path, which also ends a circle. */
const MOST_LINKS = 40;

/** Agents differ on whether punctuation after an `@path` is part of it, so both readings count. */
const importsIn = (text: string): string[] =>
  [...text.matchAll(IMPORT)]
    .flatMap(([, word = '']) => [word, word.replace(/[*_.,;:!?)\]"']+$/, '')])
    .map((path) => path.replaceAll('\\ ', ' '));

/** All that a commit's instructions lead to, by links and imports. A path counts even if nothing is there yet. */
class Instructions {
  /** Files, and each folder and link on the way to them. */
  private readonly paths = new Set<string>();
  private readonly wholeFolders = new Set<string>();
  private readonly searched = new Set<string>();

  private constructor(
    private readonly git: Git,
    private readonly files: Map<string, { mode: string; blob: string }>,
  ) {}

  static async of(git: Git, commit: string): Promise<Instructions> {
    const entries = (await git.list('ls-tree', '-r', '-z', '--full-tree', commit)).map((entry) => {
      const [, mode = '', blob = '', path = ''] = entry.match(/^(\d+) \w+ (\w+)\t(.*)$/s) ?? [];
      return [path, { mode, blob }] as const;
    });
    const found = new Instructions(git, new Map(entries));
    for (const [path] of entries) if (INSTRUCTS_AN_AGENT.test(path)) await found.add(path);
    return found;
  }

  has(path: string): boolean {
    const isInFolder = [...this.wholeFolders].some((folder) => path.startsWith(folder));
    return isInFolder || this.paths.has(path) || INSTRUCTS_AN_AGENT.test(path);
  }

  private async add(path: string): Promise<void> {
    if (/\.md$/i.test(path)) return this.addWithImports(path);
    const target = await this.follow(path);
    const folder = `${target}/`;
    if (!target || this.files.has(target) || this.wholeFolders.has(folder)) return;
    this.wholeFolders.add(folder);
    for (const inside of this.files.keys()) if (inside.startsWith(folder)) await this.add(inside);
  }

  private async addWithImports(path: string): Promise<void> {
    const target = (await this.follow(path)) ?? '';
    const file = this.files.get(target);
    if (!file || file.mode === SUBMODULE) return;
    // Behind a link, an import may start from the link's folder or from its target's.
    for (const folder of [(await this.follow(posix.dirname(path))) ?? '.', posix.dirname(target)]) {
      const key = `${file.blob} ${folder}`;
      if (this.searched.has(key)) continue;
      this.searched.add(key);
      for (const name of importsIn(await this.git.run('cat-file', 'blob', file.blob)))
        if (!posix.isAbsolute(name)) await this.addWithImports(posix.join(folder, name));
    }
  }

  /** Notes each step, and returns where the path ends, unless that is outside the project. */
  private async follow(path: string): Promise<string | undefined> {
    const ahead = path.split('/');
    let [here, links] = ['.', 0];
    while (ahead.length > 0) {
      const next = posix.join(here, ahead.shift() ?? '');
      if (next === '..') return undefined;
      this.paths.add(next);
      const file = this.files.get(next);
      if (file?.mode !== SYMLINK) {
        here = next;
        continue;
      }
      const target = await this.git.run('cat-file', 'blob', file.blob);
      if (posix.isAbsolute(target) || ++links > MOST_LINKS) return undefined;
      ahead.unshift(...target.split('/'));
    }
    return here;
  }
}

/** Puts the worktree's instructions back as they were in `base`. */
export async function restoreInstructions(git: Git, base: string, commit: string): Promise<void> {
  const instructions = await Instructions.of(git, base);
  const changes = (await changesBetween(git, base, commit)).filter(({ path }) => instructions.has(path));
  if (changes.length > 0) await writeFiles(git, await withoutChanges(git, await treeOfFiles(git), changes));
}
