// How every branch stands to the main checkout. git is asked about all of them at once, as there may be a thousand.
import type { Git } from '../../base/git/git.js';
import { mapWithBreaks } from '../../base/system/async.js';
import { hasSucceeded } from '../../core/messages/message.js';
import type { BranchView } from '../../protocol/methods/branches.js';
import { stateOfTask } from '../tasks/task.js';
import { type Merged, mergeBranch, mergeTrees, signatureOf, signaturesSince } from '../worktrees/merging.js';
import { changesOfCommits, linesChangedBetween, sumOfNumstat } from '../worktrees/trees.js';
import { endOf, PLAIN_DIFF, startOf } from './inspection.js';
import { type Branch, branchesOf, doubtAboutRun, openTasksIn, type Repository, taskOf } from './repository.js';

const linesOf = (lines: string[]) => lines.map((line) => `${line}\n`).join('');

/** For each commit that the main checkout lacks, its parents. */
async function commitsAhead(main: Git, tips: string[], head: string): Promise<Map<string, string[]>> {
  const lines = await main.feed(linesOf([...tips, `^${head}`]), 'rev-list', '--parents', '--stdin');
  return new Map(
    lines
      .split('\n')
      .map((line) => line.split(' '))
      .map(([commit = '', ...parents]) => [commit, parents]),
  );
}

/** The commits of `tip` that the main checkout lacks (`ahead`), and their parents in the main checkout (`roots`). */
function walk(tip: string, graph: Map<string, string[]>): { ahead: Set<string>; roots: string[] } {
  const reached = new Set([tip]);
  for (const commit of reached) for (const parent of graph.get(commit) ?? []) reached.add(parent);
  return {
    ahead: new Set([...reached].filter((commit) => graph.has(commit))),
    roots: [...reached].filter((commit) => !graph.has(commit)),
  };
}

/** Each line of `pairs` is a commit, and the one to compare it with. */
async function linesChanged(main: Git, pairs: string[]): Promise<ReturnType<typeof sumOfNumstat>[]> {
  const output = await main.feed(linesOf(pairs), ...PLAIN_DIFF, '--numstat', '--always', '--stdin');
  return output
    .split(/^[0-9a-f]{40,}$/m)
    .slice(1)
    .map(sumOfNumstat);
}

async function mergeEach(main: Git, head: string, tips: string[]): Promise<Merged[]> {
  const args = ['merge-tree', '--write-tree', '--name-only', '--no-messages', '-z', '--stdin'];
  const { exitCode, stdout } = await main.start(args, linesOf(tips.map((tip) => `${head} ${tip}`)));
  const records = stdout
    .split('\0\0')
    .filter(Boolean)
    .map((record) => record.split('\0'));
  if (exitCode === 0 && records.length === tips.length)
    return records.map(([clean, tree = '', ...files]) => ({
      tree,
      conflicts: clean === '1' || files.length > 0 ? files : ['a renamed folder'],
    }));
  // Merges one by one: git 2.38 has no --stdin, and one unmergeable branch aborts a batch.
  const merges: Merged[] = [];
  for (const tip of tips)
    merges.push(await mergeTrees(main, head, tip).catch(() => ({ tree: '', conflicts: ['its whole history'] })));
  return merges;
}

export async function listBranches(repository: Repository, branches?: Branch[]): Promise<BranchView[]> {
  const { main } = repository;
  const all = branches ?? (await branchesOf(repository));
  if (all.length === 0) return [];
  const [head = '', headTree] = (await main.run('rev-parse', 'HEAD', 'HEAD^{tree}')).split('\n');
  const graph = await commitsAhead(
    main,
    all.map(({ tip }) => tip),
    head,
  );
  const walks = await mapWithBreaks(all, ({ tip }) => walk(tip, graph));

  const rows = [];
  for (const [index, one] of all.entries()) {
    const { ahead, roots } = walks[index] ?? walk(one.tip, graph);
    const { fork } = one.notes;
    const isPlain = fork && (fork === one.tip || (roots.length === 1 && (ahead.has(fork) || fork === roots[0])));
    const start = isPlain ? fork : await startOf(one, main);
    const { end, dirty } = one.worktree ? await endOf(one, repository) : { end: one.tip, dirty: false };
    rows.push({ one, ahead, root: roots[0] ?? start, start, end, dirty });
  }
  const unmerged = rows.filter(({ ahead }) => ahead.size > 0);
  const [lines, merges] = await Promise.all([
    linesChanged(
      main,
      rows.map(({ one, start }) => `${one.tip} ${start}`),
    ),
    unmerged.length > 0
      ? mergeEach(
          main,
          head,
          unmerged.map(({ one }) => one.tip),
        )
      : [],
  ]);

  const results = new Map<Branch, Pick<BranchView, 'merged' | 'conflicts'>>();
  const doubtful: typeof rows = [];
  for (const [index, row] of unmerged.entries()) {
    const { one, ahead } = row;
    const plain = merges[index] ?? { tree: '', conflicts: [] };
    const isOnAnother = plain.conflicts.length > 0 && plain.tree && ahead.has(one.notes.fork ?? '');
    const { tree, conflicts } = isOnAnother ? await mergeBranch(main, head, one.tip, one.notes.fork) : plain;
    results.set(one, { merged: false, conflicts });
    if (conflicts.length > 0 || tree === headTree) doubtful.push(row);
  }
  // The same tests as `hasWorkOf` makes of one branch.
  const changes = await changesOfCommits(main, doubtful.map(({ one, root }) => `${one.tip} ${root}`).join('\n'));
  const squashed = new Map<string, Set<string>>();
  for (const [index, { one, root }] of doubtful.entries()) {
    const own = changes[index] ?? [];
    const hasConflicts = !!results.get(one)?.conflicts.length;
    if (hasConflicts && !squashed.has(root)) squashed.set(root, await signaturesSince(main, head, root));
    if (own.length > 0 && (!hasConflicts || squashed.get(root)?.has(signatureOf(own))))
      results.set(one, { merged: true, conflicts: [] });
  }

  for (const [index, { start, end, one }] of rows.entries())
    if (end !== one.tip) lines[index] = await linesChangedBetween(main, start, end);
  const open = openTasksIn(repository);
  const tasks = await mapWithBreaks(rows, ({ one }) => open.get(one.name) ?? taskOf(one, repository));
  // A branch that stands on the work of a task which has since been dropped, or has failed, would bring that too.
  const spoilt = new Set(
    rows.flatMap(({ one, ahead }, at) => {
      if (!tasks[at] || hasSucceeded(tasks[at])) return [];
      const inherited = walk(one.notes.fork ?? '', graph).ahead;
      return [...ahead].filter((commit) => !inherited.has(commit));
    }),
  );
  return mapWithBreaks(rows, ({ one, ahead, start, dirty }, index): BranchView => {
    const { name, branch, tip, notes, worktree = null } = one;
    const task = tasks[index];
    const isSound =
      !!task &&
      !task.run &&
      hasSucceeded(task) &&
      task.work?.commit === tip &&
      ![...ahead].some((commit) => spoilt.has(commit));
    const { added = 0, removed = 0 } = lines[index] ?? {};
    const { merged = true, conflicts = [] } = results.get(one) ?? {};
    return {
      name,
      branch,
      tab: notes.worker ?? notes.owner ?? null,
      message: task?.id ?? notes.task ?? null,
      outcome: task ? stateOfTask(task) : null,
      reason: (task && 'reason' in task.phase && task.phase.reason) || null,
      subject: start === tip ? null : one.subject,
      worktree,
      ahead: ahead.size,
      added,
      removed,
      dirty,
      merged,
      conflicts,
      succeeded: notes.run ? !doubtAboutRun(one, repository) : notes.task ? isSound : null,
      flags: task?.flags ?? [],
    };
  });
}
