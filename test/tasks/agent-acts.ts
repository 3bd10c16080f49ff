// A seeded agent that does any sequence of ordinary things in its worktree, and the rules that must hold after it.
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { expect } from 'vitest';
import { seeded } from '../support/seeded.mjs';
import { isRunning } from '../support/stopped.js';
import { commit } from '../teams/support.js';
import { crewInRepository, doing, inMain, onBranch, textIn } from './support.js';

/** Each gets a word of its own. Those that write it into a file have done work, and none throws work away. */
const ACTS = {
  write: (word) => `echo ${word} >${word}`,
  edit: (word) => `echo ${word} >>src/main.txt`,
  clash: (word) => `echo ${word} >>shared`,
  commit: (word) => `git add -A; git commit -m ${word}`,
  amend: () => 'git add -A; git commit --amend --no-edit',
  branch: (word) => `git checkout -b ${word}`,
  behind: (word) => `git checkout -b ${word} origin/main`,
  visit: () => 'git checkout feature',
  detach: () => 'git checkout --detach',
  back: () => 'git checkout -',
  home: () => 'git checkout "$own"',
  reset: () => 'git reset HEAD~1',
  undo: (word) =>
    `git diff --quiet HEAD && echo junk >junk && git add junk && git commit -m ${word} && git reset --hard HEAD~1; rm -f junk`,
  stash: () => 'git stash',
  stashAll: () => 'git stash -u',
  pop: () => 'git stash pop',
  merge: () => 'git merge --no-edit feature',
  rebase: () => 'git rebase feature',
  clone: (word) => `git clone "$main" clone-${word} && echo ${word} >clone-${word}/${word}`,
  ignore: (word) => `echo ${word} >${word}.local; echo ${word}.local >>.gitignore`,
  leave: () => 'setsid sleep 600 & echo $! >>"$root/pids"',
  outside: () => 'touch "$main/outside"',
};
const DRAWN = [...Object.keys(ACTS), 'write', 'write', 'write', 'edit', 'commit', 'commit', 'commit'];
const WRITES = ['write', 'edit', 'clash', 'clone', 'ignore'];

export async function crewToPlay() {
  const world = await crewInRepository(1, { shared: 'start\n' });
  inMain(world, 'update-ref', 'refs/remotes/origin/main', 'HEAD');
  commit(world, world.work, 'unpushed');
  inMain(world, 'checkout', '-qb', 'feature');
  commit(world, world.work, 'shared', 'start\nfeature\n');
  inMain(world, 'checkout', '-q', 'main');
  world.file(join(world.work, 'unpushed'), 'private\n');
  inMain(world, 'stash');
  return world;
}

const sideOfPerson = (world) => ({
  status: inMain(world, 'status', '--porcelain'),
  branches: inMain(world, 'for-each-ref', '--format=%(refname) %(objectname)', 'refs/heads/*'),
  stash: inMain(world, 'stash', 'list', '--format=%H'),
});

const found = (program, ...args) => execaSync(program, args, { reject: false }).exitCode === 0;

/** Returns how the task ended. */
export async function playTask(world, seed) {
  const random = seeded(seed * 7919);
  const acts = Array.from({ length: 2 + Math.floor(random() * 7) }, (_, at) => ({
    act: DRAWN[Math.floor(random() * DRAWN.length)],
    word: `w${seed}x${at}x`,
  }));
  const name = `seed-${seed}`;
  const script = [
    `own=cs/${name} main=${world.work} root=${world.root}`,
    ...acts.map(({ act, word }) => ACTS[act](word)),
  ].join('\n');
  const before = sideOfPerson(world);
  const tips = Object.fromEntries(['main', 'feature'].map((branch) => [branch, inMain(world, 'rev-parse', branch)]));
  const check = `find . -type f ! -name .git | cut -c3- | sort | xargs git hash-object >${world.root}/checked; echo log >check.log`;
  const receipt = await onBranch(world, name, doing(world, script), '--tries', '1', '--check', check);
  const { state, reason, detail, worktree, flags } = receipt;
  const about = `seed ${seed}: ${acts.map(({ act }) => act).join(' ')}: ${reason ?? state} ${detail ?? ''}`;
  const ref = `cs/${name}`;
  const inGit = (word, ...revisions) => found('git', '-C', world.work, 'grep', '-q', word, ...revisions);
  const inWorktree = (word) => !!worktree && found('grep', '-rq', word, worktree);
  const written = acts.filter(({ act }) => WRITES.includes(act));

  if (state === 'answered') {
    const isMissing = ({ act, word }) => !inGit(`^${word}$`, ref) && !(act === 'ignore' && inWorktree(word));
    expect(written.filter(isMissing), about).toEqual([]);
    const did = (name) => acts.some(({ act }) => act === name);
    // A reset on the other branch makes that branch's last change the agent's own, uncommitted.
    const allowed =
      did('merge') || did('rebase') || (did('visit') && did('reset')) ? `^\\+(w${seed}x|feature)` : `^\\+w${seed}x`;
    const changed = inMain(world, 'diff', '-U0', tips.main, ref)
      .split('\n')
      .filter((line) => /^[-+](?![-+]{2} )/.test(line));
    expect(
      changed.filter((line) => !new RegExp(allowed).test(line)),
      about,
    ).toEqual([]);
    const blobs = inMain(world, 'ls-tree', '-r', '--object-only', ref).split('\n');
    expect(textIn(world.root, 'checked').trim().split('\n').sort(), about).toEqual(blobs.sort());
  } else {
    expect([state, !!reason, !!detail], about).toEqual(['failed', true, true]);
    const stashes = inMain(world, 'stash', 'list', '--format=%H %P').split(/\s/);
    const reflog = worktree
      ? execaSync('git', ['-C', worktree, 'reflog', '--format=%H'], { reject: false }).stdout.split('\n')
      : [];
    const kept = [...inMain(world, 'for-each-ref', '--format=%(objectname)').split('\n'), ...stashes, ...reflog].filter(
      Boolean,
    );
    expect(
      written.filter(({ word }) => !inWorktree(`^${word}$`) && !inGit(`^${word}$`, ...kept)),
      about,
    ).toEqual([]);
  }
  const after = sideOfPerson(world);
  expect(after.stash, about).toContain(before.stash);
  if (!flags.some(({ kind }) => kind === 'outside')) expect(after, about).toEqual(before);
  expect(
    (textIn(world.root, 'pids') ?? '').split('\n').filter((pid) => pid && isRunning(pid)),
    about,
  ).toEqual([]);

  await world
    .cs('branch', 'remove', '--force', name)
    .catch((error) => expect(`${error}`, about).toContain('has made no branch'));
  expect(readdirSync(join(world.home, '.local/share/cs-tmux')), about).toEqual([]);
  for (const file of [join(world.work, 'outside'), join(world.root, 'pids')]) rmSync(file, { force: true });
  for (const branch of inMain(world, 'for-each-ref', '--format=%(refname)', 'refs/heads').split('\n'))
    if (branch !== 'refs/heads/main') inMain(world, 'update-ref', '-d', branch);
  inMain(world, 'update-ref', 'refs/heads/feature', tips.feature);
  inMain(world, 'stash', 'clear');
  inMain(world, 'stash', 'store', '-m', 'On main: mine', before.stash);
  return reason ?? state;
}
