import { readdirSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { expectRefusal, World } from '../support/index.js';
import { newTeam, TEAM, tabsOf, teamFile } from './support.js';

let world;
beforeAll(() => {
  world = new World();
  world.config('[presets.far]\nharness = "claude"\nnode = "mac"\n');
});
afterAll(() => world.destroy());

const lead = { handle: 'Lead', is_lead: true };
const withSecond = (keys) => teamFile([lead, { handle: 'Two', ...keys }]);
const corner = { position: { row: 0, col: 0 } };

async function expectNothingDone() {
  expect([readdirSync(world.work), await tabsOf(world)]).toEqual([[], []]);
}

test.each([
  ['an empty file', '', /team_name: is missing/],
  ['bad TOML', 'team_name = "x"\n[[members]\n', /standard input:2:\d+: invalid TOML/],
  ['UTF-16', Buffer.from(`\ufeff${teamFile([lead])}`, 'utf16le'), /not UTF-8/],
  ['no members', 'team_name = "x"', /members: is missing/],
  [
    '[members] for [[members]]',
    'team_name = "x"\n[members]\nhandle = "a"',
    /members: .*start each member with \[\[members\]\]/,
  ],
  ['33 members', teamFile(Array.from({ length: 33 }, (_, n) => ({ handle: `M${n}` }))), /members: .*1 to 32/],
  ['no lead', teamFile([{ handle: 'a' }]), /none is the lead; set is_lead/],
  ['a misspelt is_lead', teamFile([{ handle: 'a', lead: true }]), /none is the lead.*lead: unknown key.*"is_lead"/],
  ['two leads', withSecond({ is_lead: true }), /2 \(Two\): is_lead: @@Lead is the lead already/],
  ['a quoted boolean', withSecond({ worktree: 'true' }), /2 \(Two\): worktree: .*without quotes/],
  ['a handle twice', withSecond({ handle: '@@Lead' }), /handle: duplicate of "@@Lead"/],
  ["the host's handle", withSecond({ handle: 'Host' }), /handle: duplicate of host_handle/],
  ['an empty handle', withSecond({ handle: ' ' }), /handle: must be 1 to 120/],
  ['a handle too long for its prefix', withSecond({ handle: 'x'.repeat(119) }), /handle: is too long/],
  ['a command and a preset', withSecond({ command: 'a', preset: 'b' }), /preset: .*command or a preset/],
  ['an unknown preset', withSecond({ preset: 'near' }), /2 \(Two\): preset: no preset "near"; use one of far/],
  ["another machine's preset", withSecond({ preset: 'far' }), /preset: it runs on the node "mac"/],
  ['a number in env', withSecond({ env: { PORT: 80 } }), /env\.PORT: .*put it in quotes/],
  ['a bad variable', withSecond({ env: { 'A-B': 'x' } }), /env\.A-B: is not a variable name/],
  ['half a position', withSecond({ position: { row: 1 } }), /position\.col: is missing/],
  [
    'one position twice',
    teamFile([
      { ...lead, ...corner },
      { handle: 'b', ...corner },
    ]),
    /position: @@Lead has that place/,
  ],
  ['a worktree without git', withSecond({ worktree: true }), /2 \(Two\): worktree: .*needs a git checkout/],
])('%s is refused before anything starts', async (_, toml, cause) => {
  expectRefusal(await newTeam(world, toml), 1, cause);
  await expectNothingDone();
});

test('a wrong file or folder is refused', async () => {
  const good = world.file('good.toml', teamFile([lead]));
  const run = (...args) => world.run([...TEAM, ...args]);
  expectRefusal(await run('new', 'team'), 2, /--config FILE or --stdin/);
  expectRefusal(await run('new', 'team', '--stdin', '--config', good), 2, /--config FILE or --stdin/);
  expectRefusal(await run('new', 'team', '--config', 'nope.toml'), 1, /nope\.toml: there is no such file/);
  expectRefusal(await run('new', 'team', '--config', '/dev/zero'), 1, /over the limit of 1 MiB/);
  expectRefusal(await run('new', 'team', '--config', good, '--brief', world.home), 1, /it is a directory/);
  expectRefusal(await run('new', good, '--config', good), 1, /is a file where the team needs a folder/);
  for (const verb of ['load', 'stop']) expectRefusal(await run(verb, 'team'), 1, /has no config\.toml/);
  await expectNothingDone();
});

test('an unknown key is a warning that names the nearest known one', async () => {
  const toml = `${teamFile([{ ...lead, comand: 'x' }], { tab_grup: 'g' })}\nhost_name = "Zoë"\n`;
  const { exitCode, stderr } = await newTeam(world, toml, '--script');
  expect([exitCode, ...stderr.split('\n')]).toEqual([
    0,
    'cs: warning: standard input: tab_grup: unknown key, ignored; did you mean "tab_group"?',
    'cs: warning: standard input: [[members]] 1 (Lead): comand: unknown key, ignored; did you mean "command"?',
    'cs: warning: standard input: [[members]] 1 (Lead): host_name: unknown key, ignored; it belongs above the first [[members]]',
  ]);
});

const CLEAN = `team_name = "équipe"
host_name = "Zoë"
created_at = "2026-01-02T03:04:05Z"

[[members]]
handle = "@@René"
command = """
claude \\\\
  --model opus"""
is_lead = true
role = """Première ligne.
Deuxième ligne."""

[members.env]
VILLE = "Besançon"
`;
const INLINE = `team_name='équipe' # ours
host_name='Zoë'
created_at=2026-01-02T03:04:05Z
members = [
\t{ handle = " René ", command = "claude \\\\\\n  --model opus", is_lead = true, env.VILLE = "Besançon", role = "Première ligne.\\nDeuxième ligne." },
]`;
const BRIEF = 'Écrire\nle café.\n';
const windows = (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`;

test.each([
  ['a BOM and CRLF', windows(CLEAN), windows(BRIEF)],
  ['inline tables and a bare date', INLINE, BRIEF.trim()],
  ['a decomposed handle', CLEAN.replace('René', 'René'.normalize('NFD')), BRIEF],
])('a file with %s gives the same team', async (_, toml, brief) => {
  // All but config.toml itself, which is kept as it was given.
  const planOf = async (text, briefText) => {
    const { stdout, stderr } = await newTeam(world, text, '--script', '--brief', world.file('brief.md', briefText));
    expect(stderr).toBe('');
    return stdout.replace(/\n\[ -e "\$dir\/config.toml" \].*?\nfailed=0/s, '');
  };
  const clean = await planOf(CLEAN, BRIEF);
  expect(clean).toContain("--command='claude \\\n  --model opus'");
  expect(await planOf(toml, brief)).toBe(clean);
});
