// usage: setup.mjs [run|test|agents|bench]
// Makes a fresh clone ready for that purpose: system packages, npm packages, then the build.
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, lstatSync, mkdirSync, realpathSync, rmSync, statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

// Each program, with its package for apt and for brew. Null means that macOS has it, or has no use for it.
const RUN = { tmux: ['tmux', 'tmux'], git: ['git', 'git'] };
const TEST = {
  ...RUN,
  ps: ['procps', null],
  lsof: ['lsof', null],
  zsh: ['zsh', null],
  fish: ['fish', 'fish'],
  dash: ['dash', 'dash'],
  vim: ['vim', null],
  sqlite3: ['sqlite3', null],
  ssh: ['openssh-client', null],
  sshd: ['openssh-server', null],
};
const AGENTS = {
  ...TEST,
  ip: ['iproute2', null],
  unshare: ['util-linux', null],
  bwrap: ['bubblewrap', null],
  socat: ['socat', null],
};

const searchPath = `${process.env.PATH}:/usr/sbin:/sbin`.split(':');
const has = (program) => searchPath.some((dir) => existsSync(`${dir}/${program}`));
const succeeds = ([program, ...args], env) =>
  spawnSync(program, args, { stdio: ['ignore', 2, 2], env: { ...process.env, ...env } }).status === 0;

function stop(message) {
  console.error(`setup: ${message}`);
  process.exit(1);
}

function installSystemPackages(needed) {
  const onMac = process.platform === 'darwin';
  const missing = Object.keys(needed).flatMap((program) =>
    has(program) ? [] : (needed[program][onMac ? 1 : 0] ?? []),
  );
  if (missing.length === 0) return;
  if (onMac) {
    if (!succeeds(['brew', 'install', ...missing])) stop(`run: brew install ${missing.join(' ')}`);
    return;
  }
  if (!has('apt-get')) stop(`install these with your package manager, then try again: ${missing.join(' ')}`);
  const apt = [...(process.getuid() === 0 ? [] : ['sudo', '-n']), 'apt-get', '-qq'];
  const install = [...apt, 'install', '-y', '--no-install-recommends', ...missing];
  const installed = succeeds([...apt, 'update']) && succeeds(install, { DEBIAN_FRONTEND: 'noninteractive' });
  if (!installed) stop(`run: sudo apt-get update && sudo apt-get install -y ${missing.join(' ')}`);
}

function installNpmPackages() {
  const installedAt = statSync('node_modules/.package-lock.json', { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (installedAt + 5000 >= statSync('package-lock.json').mtimeMs) return;
  // The flags undo what an enclosing `npm install -g` or `npm pack --dry-run` passes down.
  const flags = ['--include=dev', '--ignore-scripts', '--global=false', '--dry-run=false', '--no-audit', '--no-fund'];
  if (!succeeds(['npm', 'ci', ...flags])) stop('`npm ci` failed; see above');
}

/** The benchmark compares a night with it. It is too large to be a dependency. */
function installRalphy() {
  if (existsSync('.cache/ralphy/node_modules/ralphy-cli')) return;
  const flags = ['--prefix', '.cache/ralphy', '--ignore-scripts', '--no-audit', '--no-fund'];
  if (!succeeds(['npm', 'install', ...flags, 'ralphy-cli@4.7.2'])) stop('ralphy-cli could not be installed; see above');
}

/**
 * To prepare a git URL, npm runs a second npm in a temporary clone. Under `npm install -g` that one is global too, and
 * links the clone into place, where it would dangle. With a folder there instead, the first npm unpacks into that.
 */
function undoGlobalLinkToClone() {
  const { npm_config_global, npm_config_global_prefix, _PACOTE_NO_PREPARE_ } = process.env;
  if (npm_config_global !== 'true' || !_PACOTE_NO_PREPARE_) return;
  const installed = `${npm_config_global_prefix}/lib/node_modules/cs-tmux`;
  if (!lstatSync(installed, { throwIfNoEntry: false })?.isSymbolicLink() || realpathSync(installed) !== process.cwd())
    return;
  rmSync(installed);
  mkdirSync(installed);
  // The second npm still has the bins to link.
  cpSync('bin', `${installed}/bin`, { recursive: true });
}

undoGlobalLinkToClone();
installSystemPackages({ run: RUN, test: TEST, agents: AGENTS, bench: AGENTS }[process.argv[2]] ?? {});
installNpmPackages();
if (process.argv[2] === 'bench') installRalphy();
await import('./build.mjs');
