// Seeded output through real terminals. CS_SEED picks another run.
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { until, World } from '../support/index.js';
import { connectMcp } from '../support/mcp.mjs';
import { seeded } from '../support/seeded.mjs';

const SEED = Number(process.env.CS_SEED ?? 4);
const ROUNDS = 40;

const WORDS = [
  'a',
  'word ',
  '\t',
  'é',
  '日本語',
  '🚀',
  'e\u0301',
  '$ ',
  '% ',
  '^C.',
  '[1] 23 ',
  '7770;E;0',
  'x€'.repeat(2500),
];
const SILENT = [
  '\x1b[31m',
  '\x1b[0m',
  '\x1b]0;títle\x07',
  '\x1b]8;;x\x1b\\',
  '\x1b(B',
  '\x1b[?2004h',
  '\x1b[?2004l',
  '\x07',
];
const LIKE_MARKERS = [
  '\x1b]7770;S;0123456789ab\x07',
  '\x1b]7770;E;0123456789ab;9\x07',
  '\x1b]7770;E;;0\x07',
  ...['A', 'B', 'C', 'D;9'].map((mark) => `\x1b]133;${mark};cs=1\x07`),
];
const REDRAWS = ['\r', '\b', '\x1b[K', '\x1b[2K', '\x1b[3C', '\x1b[2A', '\x1b[H'];
const CUT_SHORT = ['\x1b', '\x1b[', '\x1b]', '\x1b]7770;E;'].map((start) => `${start}\x1b[0m`);
const ESC = 0x1b;

function generator(seed) {
  const random = seeded(SEED * 7919 + seed);
  const below = (limit) => Math.floor(random() * limit);
  const pick = (items) => items[below(items.length)];
  /** Output, with the text that it must read as. */
  function known(most) {
    const silent = () => [pick([...SILENT, ...LIKE_MARKERS]), ''];
    const word = () => Array(2).fill(pick(WORDS));
    const tokens = Array.from({ length: below(most) }, () =>
      pick([word, word, silent, () => [pick(['\n', '\r\n']), '\n']])(),
    );
    return { sent: tokens.map(([sent]) => sent).join(''), shown: tokens.map(([, shown]) => shown).join('') };
  }
  /** Random bytes among text, redraws and sequences that are cut short. */
  function noise(most) {
    // A random sequence could be a query, whose answer the terminal would type on the shell's line.
    const bytes = () => Array.from({ length: below(8) }, () => below(256)).filter((byte) => byte !== ESC);
    const piece = () =>
      pick([bytes, () => pick([...WORDS, ...REDRAWS, ...CUT_SHORT, ...SILENT, ...LIKE_MARKERS]), () => '\n'])();
    return Buffer.concat(Array.from({ length: below(most) }, () => Buffer.from(piece())));
  }
  return { below, pick, known, noise };
}

let world;
let mcp;

beforeAll(async () => {
  world = new World();
  world.file(join(world.home, '.zshrc'), '');
  mcp = await connectMcp(world);
});
afterAll(async () => {
  await mcp.close();
  await world.destroy();
});

/** A command that prints `output` in writes of `size` bytes. */
const printing = (name, output, size) => `dd if=${world.file(name, output)} bs=${size} 2>/dev/null`;

const exec = (id, command) =>
  mcp.call('exec_in_terminal', { id, command }).catch(async (cause) => {
    throw new Error(JSON.stringify(await mcp.call('read_screen', { id }), null, 1), { cause });
  });

const SHELLS = ['bash', 'zsh', 'fish', 'dash'];

test.each(SHELLS)(`in %s, exec gives exactly the code and the text (seed ${SEED})`, async (id) => {
  const { below, pick, known } = generator(SHELLS.indexOf(id));
  await world.open(id, '--command', id);
  for (let round = 0; round < ROUNDS; round++) {
    const [{ sent, shown }, code] = [known(60), below(256)];
    const command = `${printing(id, sent, pick([7, 61, 4096, 65536]))}; sh -c 'exit ${code}'`;
    const { exitCode, output } = await exec(id, command);
    expect({ round, exitCode, output }).toEqual({ round, exitCode: code, output: shown });
  }
});

test.each(SHELLS)(`in %s, no noise hides an exec's end or its code (seed ${SEED})`, async (shell) => {
  const { below, noise } = generator(10 + SHELLS.indexOf(shell));
  const id = `noisy-${shell}`;
  await world.open(id, '--command', shell);
  for (let round = 0; round < ROUNDS; round++) {
    const code = below(256);
    const command = `${printing(id, noise(80), 1 + below(5000))}; printf '\\nlast\\n'; sh -c 'exit ${code}'`;
    const { exitCode, output } = await exec(id, command);
    expect({ round, exitCode, end: output.slice(-5) }).toEqual({ round, exitCode: code, end: 'last\n' });
    expect(output).not.toMatch(/[\x00-\x08\x0b-\x1f\x7f]/);
  }
});

async function readToEnd(id, limit) {
  let [text, cursor] = ['', 0];
  while (!text.endsWith('\nthe end\n')) {
    const read = await mcp.call('read_subshell_log', { id, from_byte: cursor, limit: limit(), wait_ms: 60_000 });
    expect({ missed: read.missed, moved: read.nextByte > cursor }).toEqual({ missed: 0, moved: true });
    text += read.lines.join('\n') + (read.continues || read.lines.length === 0 ? '' : '\n');
    cursor = read.nextByte;
  }
  return text;
}

test(`a log read with any limits while it grows, and while the daemon dies, joins to one text (seed ${SEED})`, async () => {
  const { below, pick, known, noise } = generator(20);
  const parts = Array.from({ length: 30 }, () => known(120));
  const outputs = {
    known: Buffer.from(parts.map(({ sent }) => sent).join('')),
    noise: Buffer.concat(parts.map(() => noise(400))),
  };
  const limit = () => pick([1 + below(40), 1 + below(4000), 1 + below(30_000)]);
  const readers = Object.entries(outputs).map(async ([id, output]) => {
    const halves = [output.subarray(0, output.length >> 1), output.subarray(output.length >> 1)];
    const [first, second] = halves.map((half, at) => printing(`${id}-${at}`, half, 13));
    await world.open(
      id,
      '--command',
      `${first}; until [ -e go ]; do sleep 0.05; done; ${second}; printf '\\nthe end\\n'; exec sleep 600`,
    );
    return readToEnd(id, limit);
  });
  for (const id of Object.keys(outputs))
    await until(async () => (await mcp.call('read_subshell_log', { id })).nextByte);
  await world.killDaemon();
  world.file('work/go', '');
  const [text, noisy] = await Promise.all(readers);
  expect(text).toBe(`${parts.map(({ shown }) => shown).join('')}\nthe end\n`);
  expect(noisy).toBe(await readToEnd('noise', () => 262_144));
});
