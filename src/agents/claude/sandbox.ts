// A confined claude reads no settings file of the person's or the project's. It gets one that is made from those.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { quote } from 'shlex';
import { TASK_FOLDER_PREFIX } from '../../base/git/layout.js';
import { writeAtomically } from '../../base/store/folder.js';
import { parseJson } from '../../base/system/expected.js';
import { readText } from '../../base/system/files.js';
import type { Sandbox } from '../driver.js';
import type { AgentProcess } from '../process.js';
import { isTable, overlay, type Table } from '../run-settings.js';
import { failureOf, privateTempDir, probe, projectDirs, repositoryOf } from '../sandboxing.js';
import { configDir, stateFile } from './status.js';

/** Settings, with the folder from which their relative paths start. */
interface Layer {
  settings: Table;
  root: string;
}

const tableIn = (value: unknown): Table => (isTable(value) ? value : {});
const readSettings = (file: string) => tableIn(parseJson(readText(file) ?? ''));

function listAt(settings: Table, path: string): string[] {
  const value = path.split('.').reduce<unknown>((table, key) => tableIn(table)[key], settings);
  return Array.isArray(value) ? value.filter((item) => typeof item === 'string') : [];
}

/** In a rule, one slash starts from the settings' own folder, and two from the root. */
const absoluteRule = (rule: string, root: string) =>
  rule.replace(/^(Read|Edit|Write)\(\/(?!\/)/, (_, tool) => `${tool}(/${root}/`);
const absolutePath = (path: string, root: string) => (path.startsWith('~') ? path : resolve(root, path));

/** All that any of the layers forbids. */
function restrictionsOf(layers: Layer[]): Table {
  const all = (path: string, absolute = (item: string, _root: string) => item) => [
    ...new Set(layers.flatMap(({ settings, root }) => listAt(settings, path).map((item) => absolute(item, root)))),
  ];
  return {
    permissions: { deny: all('permissions.deny', absoluteRule), ask: all('permissions.ask', absoluteRule) },
    sandbox: {
      filesystem: {
        denyRead: all('sandbox.filesystem.denyRead', absolutePath),
        denyWrite: all('sandbox.filesystem.denyWrite', absolutePath),
      },
      network: { deniedDomains: all('sandbox.network.deniedDomains') },
    },
  };
}

/** Claude would ask before it follows a CLAUDE.md out of the worktree, so it skips those imports unless the person has allowed them. */
function withoutOutsideImports(own: Table, agent: AgentProcess): Table {
  const { projects } = readSettings(stateFile(agent));
  const isAllowed = projectDirs(agent.cwd).some(
    (dir) => tableIn(tableIn(projects)[dir]).hasClaudeMdExternalIncludesApproved,
  );
  return isAllowed ? {} : { claudeMdExcludes: [...listAt(own, 'claudeMdExcludes'), `!**/${TASK_FOLDER_PREFIX}*/**`] };
}

/** Of a project's settings only the restrictions count: it may not be trusted yet, and its hooks would run unconfined. */
function confinedSettings(settings: Table, agent: AgentProcess): Table {
  const own = readSettings(join(configDir(agent), 'settings.json'));
  const { permissions: _, sandbox: ownSandbox, ...harmless } = own;
  const { gitDir } = repositoryOf(agent.cwd);
  const layers = [
    { settings: own, root: configDir(agent) },
    ...projectDirs(agent.cwd)
      .flatMap((dir) => ['settings.json', 'settings.local.json'].map((name) => join(dir, '.claude', name)))
      .map((file) => ({ settings: readSettings(file), root: agent.cwd })),
    { settings, root: agent.cwd },
    // Otherwise a command in a worktree could move any branch of the repository.
    { settings: { sandbox: { filesystem: { denyWrite: [gitDir] } } }, root: agent.cwd },
  ];
  const hidden = { sandbox: { credentials: tableIn(ownSandbox).credentials } };
  return [hidden, settings, withoutOutsideImports(own, agent), restrictionsOf(layers)].reduce(overlay, harmless);
}

/** A file, since settings can hold a key, and anyone can read a command line. */
function stored(agent: AgentProcess, ending: string, text: string): string {
  const name = createHash('sha256').update(text).digest('hex').slice(0, 16);
  const file = join(privateTempDir(agent, 'claude'), `${name}.${ending}`);
  writeAtomically(file, text);
  return file;
}

/** Claude's sandbox overwrites GIT_CONFIG_PARAMETERS. CLAUDE_ENV_FILE runs before each command, and restores it. */
function keepingGitSettings(agent: AgentProcess): Record<string, string> {
  const { GIT_CONFIG_PARAMETERS: given, CLAUDE_ENV_FILE: own } = agent.env;
  if (!given) return {};
  const line = `export GIT_CONFIG_PARAMETERS="\${GIT_CONFIG_PARAMETERS:+$GIT_CONFIG_PARAMETERS }"${quote(given)}`;
  return { CLAUDE_ENV_FILE: stored(agent, 'sh', `${(own && readText(own)) ?? ''}\n${line}\n`) };
}

export const sandbox: Sandbox = {
  launch(settings, agent) {
    const instructions = join(configDir(agent), 'CLAUDE.md');
    return {
      args: [
        `--settings=${stored(agent, 'json', JSON.stringify(confinedSettings(settings, agent)))}`,
        // With no settings files it would skip the project's instructions, and the person's.
        ...repositoryOf(agent.cwd).dirs.map((dir) => `--add-dir=${dir}`),
        ...(existsSync(instructions) ? [`--append-system-prompt-file=${instructions}`] : []),
      ],
      env: { CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD: '1', ...keepingGitSettings(agent) },
    };
  },

  async fault(_settings, agent) {
    if (process.platform !== 'linux') return undefined;
    const namespaces = ['--unshare-user', '--unshare-pid', '--unshare-net'];
    const mounts = ['--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc'];
    return failureOf(await probe(['bwrap', ...namespaces, ...mounts, '/bin/sh', '-c', ':'], agent));
  },
};
