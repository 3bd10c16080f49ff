// A message's branch: checked out before its text is typed, and committed when it ends.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Git } from '../../../base/git/git.js';
import { combine, hasWorkOf } from '../../../base/git/merging.js';
import { BRANCH_PREFIX, noteOf, writeNotes } from '../../../base/git/notes.js';
import { named, uncommittedIn } from '../../../base/git/status.js';
import { checkedOutIn, commitWork, switchTo } from '../../../base/git/task-work.js';
import { CsError, toWireError } from '../../../protocol/errors.js';
import { oneLine } from '../../../protocol/text.js';
import { worktreeUse } from '../../tabs/in-worktree.js';
import type { TabRegistry } from '../../tabs/registry.js';
import type { Tab } from '../../tabs/tab.js';
import { textOfBody } from '../body.js';
import type { Ledger } from '../ledger.js';
import type { Message } from '../message.js';
import type { Closing } from './finisher.js';

type Branch = NonNullable<Message['branch']>;

const LONGEST_SUBJECT = 72;
const LONGEST_BODY_BYTES = 8000;

export class Branching {
  /** A tab's work is committed after the tab has been closed, too. */
  private readonly closedTabs = new Map<string, Tab>();

  constructor(
    private readonly ledger: Ledger,
    private readonly registry: TabRegistry,
  ) {
    registry.removed.on(({ tab }) => {
      if (ledger.open(tab.id).some(({ checkout }) => checkout)) this.closedTabs.set(tab.id, tab);
    });
  }

  async isClean({ record: { worktree, env } }: Tab): Promise<boolean> {
    // Without its .git, git would answer for the main checkout around it.
    if (!worktree || !existsSync(join(worktree.path, '.git'))) return false;
    return uncommittedIn(new Git(worktree.path, env)).then(
      (files) => files.length === 0,
      () => false,
    );
  }

  /** Returns false, having done nothing, while the worktree is not clean. The message may fail instead. */
  async checkOut({ id }: Message, tab: Tab): Promise<boolean> {
    const { ledger } = this;
    const { worktree, env } = tab.record;
    if (!worktree) return false;
    return worktreeUse.run(worktree.path, async () => {
      if (!(await this.isClean(tab))) return false;
      const message = ledger.get(id);
      if (!message?.branch || message.tabId !== tab.id || message.phase.is !== 'waiting') return true;
      const tree = new Git(worktree.path, env);
      try {
        const checkout = message.checkout ?? { path: tree.dir, back: await checkedOutIn(tree), ready: false };
        if (ledger.get(id) !== message) return true;
        ledger.commit(message, { type: 'branched', checkout });
        const conflicts = await this.create(message, message.branch, tree);
        if (conflicts) ledger.record(message, { type: 'failed', reason: 'conflict', detail: `in ${named(conflicts)}` });
        else {
          await switchTo(tree, BRANCH_PREFIX + message.branch.name);
          ledger.record(message, { type: 'branched', checkout: { ...checkout, ready: true } });
        }
      } catch (error) {
        ledger.record(message, { type: 'failed', reason: 'branch', detail: toWireError(error).message });
      }
      return true;
    });
  }

  /** Commits the work, and leaves the worktree as the message found it. */
  commit(message: Message): Promise<Closing> {
    const { path = '', back = '', ready } = message.checkout ?? {};
    const branch = BRANCH_PREFIX + message.branch?.name;
    const { env = process.env } =
      (this.registry.get(message.tabId) ?? this.closedTabs.get(message.tabId))?.record ?? {};
    this.closedTabs.delete(message.tabId);
    const tree = new Git(path, env);
    return worktreeUse.run(path, async (): Promise<Closing> => {
      try {
        if (!existsSync(join(path, '.git'))) throw new CsError('failed', `its worktree ${path} is gone`);
        // A daemon that died may have got as far as to put the branch away.
        const isPutAway = (await checkedOutIn(tree)) === back && back !== branch;
        const isDone = !ready || (isPutAway && (await uncommittedIn(tree)).length === 0);
        const refusal = isDone ? undefined : await commitWork(tree, branch, this.commitMessageOf(message));
        const tip = ready ? await tree.commitOf(`refs/heads/${branch}`) : undefined;
        if (refusal) await writeNotes(branch, { refused: `${tip} ${refusal}` }, tree);
        if ((await checkedOutIn(tree)) === branch && (await tree.commitOf(back))) await switchTo(tree, back);
        const [, refusedTip, detail = ''] = (await noteOf(branch, 'refused', tree))?.match(/^(\w+) (.*)/) ?? [];
        return {
          type: 'closed',
          tip,
          fault: tip && refusedTip === tip ? { reason: 'commit-hook', detail } : undefined,
        };
      } catch (error) {
        return { type: 'closed', fault: { reason: 'commit', detail: toWireError(error).message } };
      }
    });
  }

  /** Unless it is there from an earlier try. Returns the files on which its dependencies conflict. */
  private async create(message: Message, wanted: Branch, tree: Git): Promise<string[] | undefined> {
    const branch = BRANCH_PREFIX + wanted.name;
    const notes = { message: message.id, worker: message.tab };
    if (await tree.commitOf(`refs/heads/${branch}`)) {
      const owner = await noteOf(branch, 'message', tree);
      if (owner !== message.id && !(owner && (wanted.continues || message.tip)))
        throw new CsError('failed', `the branch ${branch} exists already; rename or remove it`);
      await writeNotes(branch, notes, tree);
      return undefined;
    }
    const start = await combine(
      tree,
      await this.startsOf(message, wanted, tree),
      `Merge what ${wanted.name} comes after`,
    );
    if (typeof start !== 'string') return start;
    // The notes come first, so that the branch is known as this message's from the moment that it exists.
    await writeNotes(branch, { ...notes, source: wanted.ref, fork: start }, tree);
    await tree.run('branch', '--no-track', branch, start);
    return undefined;
  }

  private async startsOf({ after = [] }: Message, { ref, commit }: Branch, tree: Git): Promise<string[]> {
    const current = (ref && (await tree.commitOf(ref))) || commit;
    const starts: string[] = [];
    const needed = new Set(after);
    for (const id of needed) {
      const { branch, tip, after: further = [] } = this.ledger.get(id) ?? {};
      if (!branch || !tip) {
        for (const other of further) needed.add(other);
        continue;
      }
      const standing = await tree.commitOf(`refs/heads/${BRANCH_PREFIX}${branch.name}`);
      starts.push(standing ?? ((await hasWorkOf(tree, current, tip)) ? current : tip));
    }
    return starts.length > 0 ? starts : [current];
  }

  private commitMessageOf(message: Message): string {
    const body = this.ledger.body(message, LONGEST_BODY_BYTES)?.toString() ?? '';
    const text = textOfBody(message, body).trim() || message.id;
    const subject = [...oneLine(text)].slice(0, LONGEST_SUBJECT).join('');
    return [subject, subject !== text && text, `Cs-Message: ${message.id}`].filter(Boolean).join('\n\n');
  }
}
