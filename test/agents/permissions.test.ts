import { execFileSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { parse } from 'smol-toml';
import { expect, onTestFinished, test } from 'vitest';
import { isSandboxPlaceholder, obstacleToPermissions, unattendedLaunch } from '../../src/agents/permissions.js';
import { loadProfiles, profileSettings } from '../../src/agents/profile.js';
import { templatePath } from '../../src/base/system/installation.js';
import { ROOT } from '../support/world.mjs';

const TEMPLATES = join(ROOT, 'templates');
const profiles = (user) => loadProfiles(user, 'config.toml', join(TEMPLATES, 'agents'));
const NAMES = profiles({}).map(({ name }) => name);
const TIMERS_OFF = '--disallowedTools=ScheduleWakeup,CronCreate,Monitor';
const onLinux = test.runIf(process.platform === 'linux');

const profileOf = (name, user = {}) => profiles(user).find((profile) => profile.name === name);

/** An agent that is yet to start, in a linked worktree, with a home and a PATH of its own. */
function scene(env = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'cs-')));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const file = (path, content, mode = 0o755) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), typeof content === 'string' ? content : JSON.stringify(content), { mode });
    return join(root, path);
  };
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args], {
      cwd: root,
      env: { PATH: process.env.PATH, HOME: root },
      stdio: 'pipe',
    });
  git('init', 'main');
  git('-C', 'main', 'commit', '--allow-empty', '-m', 'Start');
  git('-C', 'main', 'worktree', 'add', '../tree');
  const own = { HOME: root, TMPDIR: root, PATH: join(root, 'bin'), ...env };
  return { root, file, agent: { pids: [], program: ['codex'], cwd: join(root, 'tree'), env: own } };
}

const flagValue = (args, start) => args.find((arg) => arg.startsWith(start)).slice(start.length);

test.for(NAMES)('%s gets only flags, so that no word of the person becomes a value', (name) => {
  const { agent } = scene();
  const args = ['confined', 'own', 'all'].flatMap((mode) => unattendedLaunch(profileOf(name), mode, agent).args);
  expect(args.filter((arg) => !arg.startsWith('--') || /trust/.test(arg.split('=')[0]))).toEqual([]);
});

test('own only stops updates and timers, and all adds to that', () => {
  const { agent } = scene();
  expect(unattendedLaunch(profileOf('claude'), 'own', agent)).toEqual({
    args: [TIMERS_OFF],
    env: { DISABLE_AUTOUPDATER: '1' },
  });
  expect(unattendedLaunch(profileOf('claude'), 'all', agent).env).toEqual({
    DISABLE_AUTOUPDATER: '1',
    IS_SANDBOX: '1',
  });
  const policy = flagValue(unattendedLaunch(profileOf('gemini'), 'all', agent).args, '--admin-policy=');
  expect(existsSync(policy.replace(templatePath(), TEMPLATES))).toBe(true);
});

test('run tables are inherited, and overridden key by key', () => {
  const run = { env: { MINE: '1' }, all: { args: ['--mine'] } };
  const mine = profileOf('mine', { mine: profileSettings.parse({ extends: 'claude', run }) });
  expect(unattendedLaunch(mine, 'all', scene().agent)).toEqual({
    args: [TIMERS_OFF, '--mine'],
    env: { DISABLE_AUTOUPDATER: '1', MINE: '1', IS_SANDBOX: '1' },
  });
  expect(mine.run.confined).toEqual(profileOf('claude').run.confined);
  expect(profileSettings.safeParse({ run: { confind: {} } }).success).toBe(false);
});

test("the person's settings in a variable are kept", () => {
  const given = (own) =>
    unattendedLaunch(profileOf('opencode'), 'all', scene({ OPENCODE_CONFIG_CONTENT: own }).agent).env
      .OPENCODE_CONFIG_CONTENT;
  expect(JSON.parse(given('{"model":"a/b","permission":{"webfetch":"deny"}}'))).toMatchObject({
    model: 'a/b',
    permission: { webfetch: 'deny', question: 'deny' },
  });
  expect(given('{ /* mine */ }')).toBe('{ /* mine */ }');
});

test('a confined claude keeps what the settings forbid, and nothing that they allow', () => {
  const { root, file, agent } = scene();
  file('.claude/settings.json', {
    env: { KEY: 'secret' },
    permissions: { allow: ['Edit'], additionalDirectories: ['/'], deny: ['Read(//etc/x)'] },
    sandbox: { enabled: false, excludedCommands: ['git *'], filesystem: { allowWrite: ['/'], denyRead: ['~/.aws'] } },
  });
  file('tree/.claude/settings.json', { hooks: { Stop: [] }, permissions: { deny: ['Read(/.env)'] } });
  file('main/.claude/settings.local.json', { permissions: { allow: ['Write'], deny: ['WebSearch'] } });
  const { args } = unattendedLaunch(profileOf('claude'), 'confined', agent);
  const stored = flagValue(args, '--settings=');
  const text = readFileSync(stored, 'utf8');
  expect(JSON.parse(text)).toMatchObject({
    env: { KEY: 'secret' },
    permissions: { deny: ['Read(//etc/x)', `Read(/${root}/tree/.env)`, 'WebSearch'] },
    sandbox: { enabled: true, filesystem: { denyRead: ['~/.aws'], denyWrite: [join(root, 'main/.git')] } },
  });
  expect(text).not.toMatch(/"(allow|allowWrite|additionalDirectories|excludedCommands|hooks)"/);
  expect(args.join(' ')).not.toContain('secret');
  expect(statSync(stored).mode & 0o077).toBe(0);
});

test("a confined claude's commands get the git settings back, as text", () => {
  const given = `'a.b=$(echo c) "d"'`;
  const { env } = unattendedLaunch(profileOf('claude'), 'confined', scene({ GIT_CONFIG_PARAMETERS: given }).agent);
  const printed = execFileSync('/bin/sh', ['-c', '. "$CLAUDE_ENV_FILE"; printf %s "$GIT_CONFIG_PARAMETERS"'], {
    env: { ...env, GIT_CONFIG_PARAMETERS: "'its=own'" },
  });
  expect(`${printed}`).toBe(`'its=own' ${given}`);
});

test('a confined codex has each MCP server off, and a temporary folder of its own', () => {
  const { root, file, agent } = scene();
  file('.codex/config.toml', '[mcp_servers.chan]\ncommand = "cs"\n[mcp_servers."a.b"]\nurl = "http://a.invalid"');
  file('.codex/broken.config.toml', '[');
  file('tree/.codex/config.toml', '[mcp_servers.project]\ncommand = "x"');
  const { args, env } = unattendedLaunch(profileOf('codex'), 'confined', agent);
  const { servers } = parse(`servers=${flagValue(args, '--config=mcp_servers=')}`);
  const enabled = Object.fromEntries(Object.entries(servers).map(([name, server]) => [name, server.enabled]));
  expect(enabled).toEqual({ chan: false, 'a.b': false, project: false, codex_tui: false });
  expect(dirname(env.TMPDIR)).toBe(root);
  expect(statSync(env.TMPDIR).mode & 0o777).toBe(0o700);
});

test.for(NAMES.filter((name) => !['claude', 'codex'].includes(name)))(
  '%s is refused only under confined',
  async (name) => {
    const { agent } = scene();
    const under = (mode) => obstacleToPermissions(profileOf(name), mode, agent, []);
    expect(await under('confined')).toMatch(/has no sandbox.*--permissions own/);
    expect([await under('own'), await under('all')]).toEqual([undefined, undefined]);
  },
);

test.for([
  ['claude', '--model opus --dangerously-skip-permissions', '--dangerously-skip-permissions'],
  ['claude', '--permission-mode=acceptEdits', '--permission-mode'],
  ['codex', '--yolo', '--yolo'],
  ['codex', '-s danger-full-access', '-s'],
  ['codex', '-sdanger-full-access', '-s'],
  ['codex', '-c model=x -c sandbox_mode=danger-full-access', '-c sandbox'],
  ['codex', '--config=approval_policy=on-request', '--config approval'],
])('%s %s contradicts confined', async ([name, line, flag]) => {
  const under = (mode) => obstacleToPermissions(profileOf(name), mode, scene().agent, line.split(' '));
  expect(await under('confined')).toContain(`\`${flag}\` in the command line of ${name}`);
  expect(await under('own')).toBeUndefined();
});

onLinux("claude's sandbox needs its programs, and namespaces", async () => {
  const { file, agent } = scene();
  const obstacle = () => obstacleToPermissions(profileOf('claude'), 'confined', agent, ['--model', 'x', '--', '-w']);
  expect(await obstacle()).toMatch(/without bwrap and socat on the PATH; install bubblewrap and socat/);
  file('bin/socat', '');
  file('bin/bwrap', '#!/bin/sh\necho "bwrap: No permissions" >&2; exit 1');
  expect(await obstacle()).toMatch(/\(bwrap: No permissions\); allow unprivileged user namespaces/);
  file('bin/bwrap', '#!/bin/sh\n');
  expect(await obstacle()).toBeUndefined();
});

test('a codex whose sandbox has no proxy is refused', async () => {
  const { file, agent } = scene();
  const obstacle = () => obstacleToPermissions(profileOf('codex'), 'confined', agent, ['-c', 'model=x']);
  const runsCommand = 'while [ "$1" != -- ]; do shift; done; shift; exec "$@"';
  file('bin/codex', `#!/bin/sh\n${runsCommand}`);
  expect(await obstacle()).toMatch(/cannot limit the network/);
  file('bin/codex', `#!/bin/sh\nexport CODEX_NETWORK_PROXY_ACTIVE=1\n${runsCommand}`);
  expect(await obstacle()).toBeUndefined();
});

test('only an empty, read-only file is a placeholder of the sandbox', () => {
  const { root, file } = scene();
  const files = [file('.bashrc', '', 0o444), file('.gitkeep', '', 0o644), file('kept', 'x', 0o444), join(root, 'gone')];
  expect(files.map(isSandboxPlaceholder)).toEqual([true, false, false, false]);
});
