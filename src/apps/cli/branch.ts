import { branchStatesOf, linesOf, outcomeOf } from '../../client/branches.js';
import { CsError } from '../../protocol/errors.js';
import type { BranchChange, BranchView } from '../../protocol/methods/branches.js';
import { type Command, type CommonOptions, clientOf, group, leaf, type Register } from './support/command.js';
import { harmless, note, table, writeError } from './support/output.js';
import { fail, report } from './support/result.js';

const callerEnv = process.env as Record<string, string>;
const LONGEST_SUBJECT = 48;

type MergeOptions = CommonOptions & Partial<Record<'squash' | 'all' | 'check' | 'force', boolean>>;

function rowOf(branch: BranchView): string[] {
  const { name, tab, ahead, conflicts } = branch;
  const subject = [...(conflicts.length > 0 ? `in ${conflicts.join(', ')}` : (branch.subject ?? ''))];
  const shown =
    subject.length > LONGEST_SUBJECT ? `${subject.slice(0, LONGEST_SUBJECT - 1).join('')}…` : subject.join('');
  return [
    name,
    tab ?? '-',
    outcomeOf(branch),
    String(ahead),
    linesOf(branch),
    branchStatesOf(branch).join(', '),
    shown,
  ];
}

function reportChanges(options: CommonOptions, branches: BranchChange[], verb: 'merged' | 'removed'): void {
  report(
    options,
    { branches },
    branches.flatMap((one) => (one[verb] ? `${verb} ${one.name}` : [])),
  );
  for (const one of branches) {
    if (one.note) note(`${one.name}: ${one.note}`);
    if (one.output) writeError(`${harmless(one.output)}\n`);
    if (one.error) fail(new CsError('failed', `${one.name} was not ${verb}: ${one.error}`));
  }
}

/** git itself, so that its pager, colours and diff drivers are the user's. */
async function showWithGit(dir: string, from: string, to: string, stat = false): Promise<void> {
  const { spawnSync } = await import('node:child_process');
  // Leaves Ctrl-C to the pager.
  process.on('SIGINT', () => {});
  const { status, error } = spawnSync('git', ['diff', ...(stat ? ['--stat'] : []), from, to, '--'], {
    cwd: dir,
    stdio: 'inherit',
  });
  if (error || status) throw new CsError('failed', `git diff failed in ${dir}${error ? `: ${error.message}` : ''}`);
}

export const branch: Register = (parent) => {
  const branch = group(parent, 'branch', {
    summary: 'Review, merge and remove the branches that cs has made',
    remote: true,
  });

  leaf(branch, 'list', { summary: 'List them, with how each ended and whether it would merge', remote: true }).action(
    async (options: CommonOptions, command: Command) => {
      const { branches } = await clientOf(command).call('branches.list', { callerEnv });
      const heading = ['NAME', 'TAB', 'OUTCOME', 'AHEAD', 'LINES', 'STATE', 'ABOUT'];
      const shown = branches.filter((one) => one.message || one.subject !== null || one.dirty);
      const flags = shown.flatMap(({ name, flags }) =>
        flags.map(({ kind, detail }) => harmless(`${name}: ${kind}: ${detail}`)),
      );
      report(
        options,
        branches,
        shown.length > 0 ? [table([heading, ...shown.map(rowOf)]), flags.length > 0 ? ['', ...flags] : []].flat() : [],
      );
      if (shown.length === 0 && !options.json)
        note('no branch has work; `cs poke --branch` and `cs terminal new --worktree` make them');
    },
  );

  leaf(branch, 'diff <branch>', {
    summary: 'Show its changes since it forked, uncommitted ones too',
    remote: true,
  })
    .option('--stat', 'only the files, and how many lines of each')
    .action(async (name: string, options: CommonOptions & { stat?: boolean }, command: Command) => {
      const patch = options.json || command.optsWithGlobals().node !== undefined;
      const diff = await clientOf(command).call('branches.diff', {
        branch: name,
        patch,
        stat: options.stat,
        callerEnv,
      });
      if (!patch) return showWithGit(diff.dir, diff.from, diff.to, options.stat);
      report(options, diff, harmless(diff.patch ?? ''));
      if (diff.truncated)
        note(`only the start is shown; \`git diff ${diff.from} ${diff.to}\` in ${diff.dir} has it whole`);
    });

  leaf(branch, 'merge [branches...]', {
    summary: "Merge into the main checkout's branch, in order, and remove what is no longer used",
    details:
      "The task's check runs on the merged result first. A branch that fails it, conflicts or meets uncommitted changes is left as it is, with exit 1.",
    examples: ['cs branch merge night-1 night-2', 'cs branch merge --all'],
    remote: true,
  })
    .option('--squash', 'as one commit for each branch')
    .option('--all', 'every branch whose task has succeeded')
    .option('--no-check', "do not run the task's check on the merged result")
    .option('--force', 'also a task that has not succeeded, and commits that `cs branch diff` does not show')
    .action(async (names: string[], options: MergeOptions, command: Command) => {
      const { squash, all, check, force } = options;
      if (!all === (names.length === 0))
        throw new CsError('usage', 'either name the branches to merge, which `cs branch list` shows, or pass --all');
      const { branches } = await clientOf(command).call('branches.merge', {
        branches: names,
        squash,
        all,
        check,
        force,
        callerEnv,
      });
      reportChanges(options, branches, 'merged');
      if (branches.length === 0) note("no task's branch is ready; `cs branch list` says why");
    });

  leaf(branch, 'remove <branches...>', {
    summary: 'Remove branches and their worktrees, unless work would be lost',
    remote: true,
  })
    .option('--force', 'give up unmerged commits and uncommitted changes')
    .action(async (names: string[], options: CommonOptions & { force?: boolean }, command: Command) => {
      const { branches } = await clientOf(command).call('branches.remove', {
        branches: names,
        force: options.force,
        callerEnv,
      });
      reportChanges(options, branches, 'removed');
    });

  leaf(branch, 'prune', { summary: 'Remove those that are merged, squashed ones included', remote: true }).action(
    async (options: CommonOptions, command: Command) => {
      const { branches } = await clientOf(command).call('branches.prune', { callerEnv });
      reportChanges(options, branches, 'removed');
      if (branches.length === 0) note('no branch is merged');
    },
  );
};
