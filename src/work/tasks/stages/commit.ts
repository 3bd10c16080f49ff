// Commits all of the work, and nothing else. What may not be on a branch stays in the worktree.

import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { pause } from '../../../base/system/async.js';
import { runBounded } from '../../../base/system/bounded-run.js';
import { textOfBody } from '../../../core/messages/body.js';
import { CsError } from '../../../protocol/errors.js';
import { oneLine } from '../../../protocol/text.js';
import type { Flag } from '../../../protocol/views.js';
import { filesNamingWorktree, type Gathered, gather } from '../../worktrees/gathering.js';
import { outlastLocks } from '../../worktrees/locks.js';
import { applyChange, withIdentity, withOthersWork } from '../../worktrees/merging.js';
import type { TaskWorktree } from '../../worktrees/task-worktree.js';
import { changesOfCommits, withoutChanges, writeFiles } from '../../worktrees/trees.js';
import { isDiskFull } from '../faults.js';
import { flagsOfContents } from '../flags/contents.js';
import { sendBackFlagged } from '../flags/grave.js';
import { signOffIn } from '../forms/sign-off.js';
import { type Job, type Outcome, PASS, type Stage } from '../job.js';
import { sendBackStashMixUp } from '../stash-mix-up.js';
import { isGrave, type Task } from '../task.js';
import { inAttempt, inRound, inWork } from '../transitions.js';

const LONGEST_HOOK_MS = 10 * 60_000;
/** A hook that mends files is given the mended ones, which it should then leave alone. */
const MOST_ROUNDS = 3;
const LONGEST_SUBJECT = 72;
const LONGEST_BODY_BYTES = 8000;
/** git exits 1 for a hook's refusal, whatever the hook exits with. */
const GITS_OWN_EXIT = 128;
const LOCK_FAULT = /Unable to create '.*\.lock'|cannot lock ref/;

function commitMessageOf({ task, services: { tasks } }: Job): string {
  const reply = task.replies?.[(task.heardReplies ?? 0) - 1]?.text;
  const asked = (task.work?.commit && reply) || textOfBody(task, `${tasks.body(task, LONGEST_BODY_BYTES) ?? ''}`);
  const text = asked.trim().slice(0, LONGEST_BODY_BYTES) || task.id;
  const said = signOffIn(tasks.reply(task) ?? '', true);
  const offered =
    said?.is === 'done' ? said.subject : [...(tasks.reply(task) ?? '').matchAll(/^\W*DONE:[* ]*(.+)/gm)].at(-1)?.[1];
  const subject = [...oneLine(offered ?? text)].slice(0, LONGEST_SUBJECT).join('');
  // A hook that refuses the task's text as a subject may refuse its long lines as a body too.
  const trailers = `${task.run ? `Cs-Task: ${oneLine(task.run.key)}\n` : ''}Cs-Message: ${task.id}`;
  return [subject, !offered && subject !== text && text, trailers].filter(Boolean).join('\n\n');
}

/** The flags on what would be committed. Commits of the agent's that hold any such thing are undone, keeping the files. */
async function screen(job: Job, worktree: TaskWorktree, { start, changes, hadStashed }: Gathered): Promise<Flag[]> {
  const { git, baseline } = worktree;
  const { work, accepted = [] } = job.task;
  const vetted =
    work?.commit && (await git.isAncestor(start, work.commit)) && (await git.isAncestor(work.commit, 'HEAD'));
  const safe = (vetted && work.commit) || start;
  const own = await git.run('rev-list', '--no-merges', '--ignore-missing', 'HEAD', '--not', safe, job.source ?? safe);
  const committed = (await changesOfCommits(git, own)).flat();
  const final = new Set(changes.map(({ blob }) => blob));
  const found = await flagsOfContents(
    git,
    [...changes, ...committed.filter(({ blob }) => !final.has(blob))],
    job.signal,
  );
  const barred = found.filter(({ detail }) => !accepted.includes(detail));
  const isBarred = committed.some(({ blob }) => barred.some((flag) => flag.blob === blob));
  if (isBarred || hadStashed || worktree.notWork(committed).length > 0) await worktree.attach(safe);

  const stillIgnored =
    baseline.copied.length > 0 &&
    (await git.start(['check-ignore', '--no-index', '-z', '--stdin'], baseline.copied.join('\0')));
  const uncovered = baseline.copied.filter((file) => stillIgnored && !stillIgnored.stdout.split('\0').includes(file));
  return [
    ...found.filter(({ blob }) => final.has(blob)).map(({ kind, detail }) => ({ kind, detail })),
    ...uncovered.map(
      (file): Flag => ({
        kind: 'secret',
        detail: `${file}, which was copied from your checkout, is no longer ignored`,
      }),
    ),
  ];
}

/** Tools such as husky keep the hooks in an ignored folder, which a new worktree lacks. */
async function hooksOf({ git, path, project }: TaskWorktree): Promise<string[]> {
  const dir = await git.ask('config', '--type=path', 'core.hooksPath');
  return dir && !existsSync(resolve(path, dir)) ? ['-c', `core.hooksPath=${resolve(project.git.dir, dir)}`] : [];
}

const committing = new Set<string>();

/** Hooks use the stash, which a project's worktrees share, so its commits are made one at a time unless the wait is too long. */
async function inTurn<T>(
  project: string,
  { timeoutMs, signal }: { timeoutMs: number; signal: AbortSignal },
  run: () => Promise<T>,
): Promise<T> {
  const deadline = performance.now() + timeoutMs;
  while (committing.has(project) && !signal.aborted && performance.now() < deadline) await pause(20, signal);
  signal.throwIfAborted();
  if (committing.has(project)) return run();
  committing.add(project);
  return run().finally(() => committing.delete(project));
}

/** Returns the words of a hook that refused. */
async function commitTreeWithHooks(
  job: Job,
  worktree: TaskWorktree,
  tree: string,
  timeoutMs: number,
): Promise<string | undefined> {
  const git = await withIdentity(worktree.git);
  await git.run('read-tree', '-i', '--reset', tree);
  const argv = [
    'git',
    ...(await hooksOf(worktree)),
    'commit',
    '--quiet',
    '--cleanup=whitespace',
    `--message=${commitMessageOf(job)}`,
  ];
  const bounds = { cwd: git.dir, env: git.env, timeoutMs, signal: job.signal, task: job.task.id };
  const { exitCode, output } = await inTurn(worktree.project.dir, bounds, () => runBounded(argv, bounds));
  job.signal.throwIfAborted();
  if (exitCode === GITS_OWN_EXIT || (exitCode !== 0 && (LOCK_FAULT.test(output) || isDiskFull(job.task))))
    throw new CsError('failed', `git commit failed: ${oneLine(output.slice(-500))}`);
  return exitCode === 0 ? undefined : output || `git commit exited ${exitCode}`;
}

const refusedByHook = (words: string): Outcome => ({
  is: 'send-back',
  reason: 'commit-hook',
  detail: oneLine(words.slice(-500)),
  says: `A git hook refused to commit your work:\n${words}\n\nMend the cause, and do not go around the hook. If it refused the commit's message, end your reply with a line "DONE: " and a subject that it accepts.`,
});

/**
 * A run's task is one commit, which the hooks see whole, so the agent's own commits are undone, keeping the files.
 * What is no work of the task's is taken out: the person's commits that the agent has merged in, and ticks in the
 * run's list, which would withdraw other tasks once merged. Returns whether that changed the files.
 */
async function leaveOnlyOwnWork(
  job: Job,
  worktree: TaskWorktree,
  { start, tree, changes }: Gathered,
): Promise<boolean> {
  const { git } = worktree;
  const { list, source } = job.services.runs.originOf(job.task);
  const isListNamed = [job.task.run?.own, ...(job.task.replies ?? []).map(({ text }) => text)].some((text) =>
    text?.includes(basename(list)),
  );
  const head = await git.run('rev-parse', 'HEAD');
  const given = head === start ? start : await withOthersWork(git, start, head, source);
  const alone = given === start ? undefined : await applyChange(git, given, tree, start);
  const ticks = isListNamed ? [] : changes.filter(({ path }) => path === list);
  const own = await withoutChanges(git, alone?.conflicts.length === 0 ? alone.tree : tree, ticks);
  if (own !== tree) await writeFiles(git, own);
  if (head !== start || own !== tree) await worktree.attach(start);
  return own !== tree;
}

export async function commitWork(job: Job, worktree: TaskWorktree, hookMs = LONGEST_HOOK_MS): Promise<Outcome> {
  const { git } = worktree;
  const base = await job.base(worktree);
  let refused: { tree: string; words: string } | undefined;
  for (let round = 0; ; round++) {
    // A hook may have popped an entry that the person made meanwhile.
    if (round > 0) await job.flagOutside(worktree);
    const found = await gather(worktree, base, job.source);
    const gathered = (job.task.run && 'tree' in found && (await filesNamingWorktree(worktree, found))) || found;
    if ('problem' in gathered) {
      const { problem, remedy } = gathered;
      return {
        is: 'send-back',
        reason: 'unfinished',
        detail: problem,
        says: `Your work cannot be committed: ${problem}. ${remedy}`,
      };
    }
    const { tree } = gathered;
    if (refused?.tree === tree) return refusedByHook(refused.words);
    if (job.task.run && round === 0 && (await leaveOnlyOwnWork(job, worktree, gathered))) continue;
    const headTree = () => git.run('rev-parse', 'HEAD^{tree}');
    const flags = await screen(job, worktree, gathered);
    job.save(({ flags: earlier = [] }) => ({ flags: [...earlier.filter((flag) => !isGrave(flag)), ...flags] }));
    const flagged = sendBackFlagged(job.task);
    if (flagged) return flagged;

    if (tree !== (await headTree())) {
      if (round >= MOST_ROUNDS) return refusedByHook(refused?.words ?? 'a hook changes the files at every commit');
      const words = await commitTreeWithHooks(job, worktree, tree, hookMs);
      refused = words === undefined ? undefined : { tree, words };
      if (refused || tree !== (await headTree()) || tree !== (await worktree.workTree(gathered.start))) continue;
    }
    const id = await git.run('rev-parse', 'HEAD');
    job.save((task) => inWork(task, { base: task.run ? gathered.start : base, commit: id }));
    return PASS;
  }
}

export const commit: Stage = {
  name: 'commit',
  appliesTo: (task) => !!task.branch,

  async run(job) {
    const worktree = await job.worktree();
    if (!worktree.exists) {
      const conversation = await job.worker?.conversation();
      return {
        is: 'send-back',
        reason: 'unfinished',
        detail: 'its worktree was deleted',
        says: 'Your worktree was deleted, and has been made again from what was committed. Do again whatever is missing.',
        updates: [(task) => inAttempt(task, { prepared: undefined, conversation })],
      };
    }
    const { gitDir } = worktree;
    // First, as the git that holds a lock may be one of the processes that are ended next.
    const lockFault = gitDir && (await outlastLocks(gitDir, worktree.path, job.signal).catch((error) => error));
    const hadBackgroundCommand = await job.flagStrays();
    if (lockFault) throw lockFault;
    const { toldOfStrays, answers = 0 } = job.task.round;
    // An agent may end its turn to wait for such a command.
    if (hadBackgroundCommand && !toldOfStrays && answers > 0) {
      const updates = [(task: Task) => inRound(task, { toldOfStrays: true })];
      const says =
        'What you had running in the background was ended with your turn. If the work needs its result, run it again in the foreground and finish. Then end with your final reply to the task.';
      return {
        is: 'send-back',
        reason: 'unfinished',
        detail: 'a background command was still running',
        says,
        isFree: true,
        updates,
      };
    }
    await job.flagOutside(worktree);
    return (await sendBackStashMixUp(job, worktree)) ?? commitWork(job, worktree);
  },
};
