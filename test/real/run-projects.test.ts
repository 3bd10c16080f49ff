// Projects whose own files change how a real agent starts.
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { statesOf } from '../runs/support.js';
import { newMark, requestsWith, turnsWith } from '../support/lab.mjs';
import { inMain } from '../tasks/support.js';
import { commit } from '../teams/support.js';
import { labProject, played, runInLab, SANDBOXED, trust, writes } from './run-support.js';

test('a codex that holds its first prompt while it loads many skills is waited for', async () => {
  const world = await trust(labProject(), 'codex');
  for (let at = 0; at < 150; at++)
    world.file(join(world.work, `.agents/skills/s${at}/SKILL.md`), `---\nname: s${at}\ndescription: y\n---\nHi.\n`);
  inMain(world, 'add', '.');
  inMain(world, 'commit', '-qm', 'Add skills');
  const item = writes();
  const run = await runInLab(world, [item], '--agent', 'codex');
  expect([statesOf(run), turnsWith(item.mark).length]).toEqual([{ one: 'landed' }, 1]);
});

test.for(SANDBOXED)(
  'confined and started in a folder, %s may write in all of its worktree, but not its .git',
  async (agent) => {
    const world = await trust(labProject({ 'api/check': 'true' }), agent);
    const item = played('one', ['[[do touch in ../above; echo >>../.git && touch spoilt]] [[say DONE: Do one]]']);
    const file = world.file('TODO.md', item.line);
    await world.run(['run', file, '--check', 'sh check', '--agent', agent], { cwd: join(world.work, 'api') });
    expect(inMain(world, 'diff', '--name-only', 'main', 'cs/todo').split('\n')).toEqual(['above', 'api/in']);
  },
);

test("a project's hooks that codex was told to trust do not stop its run", async () => {
  const hooks = { hooks: { SessionStart: [{ hooks: [{ type: 'command', command: 'true' }] }] } };
  const world = await trust(labProject({ '.codex/hooks.json': JSON.stringify(hooks) }), 'codex');
  expect(statesOf(await runInLab(world, [writes()], '--agent', 'codex'))).toEqual({ one: 'landed' });
});

test.for([true, false])(
  'confined claude follows CLAUDE.md out of the project only if it was allowed to: %s',
  async (allowed) => {
    const world = labProject();
    // The lab's claude has a home of its own.
    symlinkSync(join(process.env.HOME, '.claude.json'), join(world.home, '.claude.json'));
    const [inside, outside] = [newMark(), newMark()];
    if (!allowed) await trust(world, 'claude');
    commit(world, world.work, 'docs/more.md', inside);
    commit(world, world.work, 'CLAUDE.md', `@docs/more.md\n@${world.file('notes.md', outside)}\n`);
    if (allowed) await trust(world, 'claude');
    const item = writes();
    expect(statesOf(await runInLab(world, [item], '--agent', 'claude'))).toEqual({ one: 'landed' });
    const sent = requestsWith(item.mark).join();
    expect([sent.includes(inside), sent.includes(outside)]).toEqual([true, allowed]);
  },
);
