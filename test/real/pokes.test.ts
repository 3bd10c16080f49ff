import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { AGENTS, labWorld, newMark, turnsWith, untilTurns } from '../support/lab.mjs';

/** Claude wraps a long paste in a tag, and every agent trims. */
const submitted = ({ text }) => text.replace(/<\/?pasted_content[^>]*>/g, '').trim();

describe.each([...AGENTS, 'opencode'])('%s', (agent) => {
  let world;
  const poke = (text, ...flags) => world.cs('poke', 'A', '--from', 'me', ...flags, '--', text);

  /** Each text arrived once, whole, in order, as a turn of its own that ran to its end. */
  async function expectTurns(mark, texts) {
    await world.cs('t', 'wait', '-t', 'A', '--timeout', '3m', '--max-hold', '60s');
    const turns = turnsWith(mark);
    expect(turns.map(submitted)).toEqual(texts.map((text) => `[from me] ${text}`));
    expect(turns.map(({ earlier, end }) => earlier ?? end?.outcome)).toEqual(texts.map(() => 'done'));
  }

  beforeAll(() => {
    world = labWorld();
    writeFileSync(join(world.work, 'notes.md'), 'Some notes.\n');
  });
  afterAll(() => world.destroy());

  test('a poke sent the instant after new', async () => {
    const mark = newMark();
    await world.cs('t', 'n', '--tab-name=A', '--command', agent);
    await poke(`${mark} first`);
    await expectTurns(mark, [`${mark} first`]);
    expect(await world.tab('A')).toMatchObject({ agent, state: 'idle', queue_depth: 0 });
  });

  test('a poke to an idle agent, then one that waits for its turn to end', async () => {
    const mark = newMark();
    const texts = [`${mark} slow [[sleep 2000]] [[stream 1500]]`, `${mark} next`];
    await poke(texts[0]);
    await untilTurns(mark, 1);
    await poke(texts[1]);
    await expectTurns(mark, texts);
  });

  test('five senders at once', async () => {
    const mark = newMark();
    const send = async (sender) => {
      for (const count of [1, 2]) await poke(`${mark} sender ${sender} message ${count}`);
    };
    await Promise.all([1, 2, 3, 4, 5].map(send));
    const { messages } = await world.json('queue', 'list', '--done');
    const acknowledged = messages.filter(({ text }) => text.includes(mark)).map(({ text }) => text);
    expect(acknowledged).toHaveLength(10);
    await expectTurns(mark, acknowledged);
  });

  test('30 KB of multi-line Unicode', async () => {
    const mark = newMark();
    const lines = Array.from({ length: 600 }, (_, line) => `${line}: café 日本語のテキスト Ελληνικά 🚀 "q" $x`);
    const text = `${mark}\n${lines.join('\n')}\nend`;
    expect(Buffer.byteLength(text)).toBeGreaterThan(30_000);
    expect((await world.run(['poke', 'A', '--from', 'me', '-'], { input: text })).exitCode).toBe(0);
    await expectTurns(mark, [text]);
  });

  test('starts and endings that would be commands if typed', async () => {
    const mark = newMark();
    const texts = [
      `-v ${mark}`,
      `!touch ${mark}`,
      `/help ${mark}`,
      `${mark} x;`,
      `${mark} x\\`,
      `${mark} see @notes.md`,
    ];
    for (const text of texts) await poke(text);
    await expectTurns(mark, texts);
  });

  test('a verbatim write arrives with nothing added, after what raw writes typed', async () => {
    const mark = newMark();
    await world.cs('t', 'w', '--tab-name=A', `${mark} read `);
    await world.cs('t', 'w', '--tab-name=A', '--submit', agent, 'tasks/next.md');
    await world.cs('t', 'wait', '-t', 'A', '--max-hold', '60s');
    expect(turnsWith(mark).map(submitted)).toEqual([`${mark} read tasks/next.md`]);
    expect(await world.cs('t', 'scrollback', '--tab-name=A')).toContain(`${mark} read tasks/next.md`);
  });
});
