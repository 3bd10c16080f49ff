import { test } from 'vitest';
import { ALL_AGENTS, labWorld, newMark, turnsWith } from '../support/lab.mjs';

const CHOICE = ['--choice', 'approve,changes'];
const SCHEMA = { type: 'object', properties: { bugs: { type: 'integer' } }, required: ['bugs'] };

test.for(ALL_AGENTS)(
  '%s: ask prints only a reply that has its form, and a forwarded one arrives once',
  async (agent, { expect, onTestFinished }) => {
    const world = labWorld();
    onTestFinished(() => world.destroy());
    await world.open('A', '--command', agent);
    const schema = ['--schema', world.file('schema.json', `\ufeff${JSON.stringify(SCHEMA, null, 2)}`)];

    for (const [form, directives, printed, turns] of [
      [CHOICE, '[[say ```⏎approve⏎```]]', 'approve', 1],
      [CHOICE, '[[say I read it all. Verdict: **Changes**]]', 'changes', 1],
      [CHOICE, '[[say I would not approve; changes needed]] [[later changes]]', 'changes', 2],
      [CHOICE, '[[say Verdict: approve⏎⏎Actually, wait]] [[later changes]]', 'changes', 2],
      [CHOICE, '[[say I would not approve]] [[later I still cannot approve]]', '', 3],
      [schema, '[[say Found:⏎```json⏎{"bugs": 2}⏎```]]', '{"bugs":2}', 1],
      [schema, '[[say There are {"bugs": 2} in all.]] [[later {"bugs": 3}]]', '{"bugs":3}', 2],
      [schema, '[[say {"bugs": "many"}]] [[later {"bugs": 4}]]', '{"bugs":4}', 2],
      [schema, '[[say {"bugs": 1} or {"bugs": 2}]] [[later Hard to say.]]', '', 3],
    ]) {
      const mark = newMark();
      const { stdout, exitCode, stderr } = await world.run(['ask', 'A', ...form, `${mark} ${directives}`]);
      const [receipt] = (await world.json('queue', 'list', '--done', '--limit', '1')).messages;
      expect({ stdout, exitCode, turns: receipt.turns }, `${directives} ${stderr}`).toEqual({
        stdout: printed,
        exitCode: printed ? 0 : 1,
        turns,
      });
      expect(receipt).toMatchObject(
        printed ? { value: form === schema ? JSON.parse(printed) : printed } : { reason: 'bad-reply', value: null },
      );
      expect(turnsWith(mark).map(({ text }) => text)).toEqual([
        expect.stringMatching(/approve \| changes|"required":\["bugs"\]/),
      ]);
    }

    const mark = newMark();
    await world.standin('B');
    const id = await world.cs('poke', 'B', '--reply-to', 'A', `[[sleep 300]] [[say ${mark}]]`);
    await world.killDaemon();
    await world.cs('queue', 'wait', id, '--reply');
    await world.killDaemon();
    await world.cs('queue', 'wait', '-t', 'A');
    expect(turnsWith(mark).map(({ text }) => text.trim())).toEqual([`[from B] Reply to ${id}:\n${mark}`]);
  },
);
