// Opencode allows every MCP tool unless a rule names it, so ours would be a way round a rule for its own shell.
import { dirname, join } from 'node:path';
import { readText } from '../../base/system/files.js';
import { SERVER_NAME } from '../mcp-server.js';
import { type AgentProcess, agentDir, environmentOf } from '../process.js';

/** Those that can run a command or overwrite a file. */
const POWERFUL_TOOLS = [
  'exec_in_terminal',
  'create_subshell',
  'restart_subshell',
  'send_to_subshell',
  'send_keys',
  'write_file',
];

// Settings may have comments, and an agent's are YAML, so they are searched and not parsed.
const SHELL = String.raw`\b(bash|shell)["']?\s*:\s*`;
const FORBIDS = new RegExp(`${SHELL}["']?(deny|false)\\b`);
const RESTRICTS = new RegExp(
  [
    String.raw`${SHELL}(["']?ask\b|\{[^}]*"(ask|deny)")`,
    String.raw`\{(?=[^{}]*"action"\s*:\s*"(bash|shell)")[^{}]*"effect"\s*:\s*"(ask|deny)"`,
  ].join('|'),
);
const NAMES_OUR_TOOLS = new RegExp(`"${SERVER_NAME}_[\\w*]+"`);

export const configDir = (name: string, agent: AgentProcess): string =>
  join(agentDir(agent, 'XDG_CONFIG_HOME', '.config'), name);

function settingsText(name: string, agent: AgentProcess): string {
  const variable = (ending: string) => environmentOf(agent)[`${name.toUpperCase()}_${ending}`] ?? '';
  const dirs = [configDir(name, agent), variable('CONFIG_DIR')].filter(Boolean);
  for (let dir = agent.cwd; !dirs.includes(dir); dir = dirname(dir)) dirs.push(dir, join(dir, `.${name}`));
  const files = [
    variable('CONFIG'),
    ...dirs.flatMap((dir) => ['json', 'jsonc'].map((ending) => join(dir, `${name}.${ending}`))),
  ];
  return [...files.map((file) => file && readText(file)), variable('PERMISSION'), variable('CONFIG_CONTENT')].join(
    '\n',
  );
}

/** Rules that restrict our tools as the person has restricted shell commands. None if they have rules for our tools. */
export function missingRules(name: string, agent: AgentProcess): Record<string, 'ask' | 'deny'> {
  const text = settingsText(name, agent);
  const action = FORBIDS.test(text) ? 'deny' : RESTRICTS.test(text) && 'ask';
  if (!action || NAMES_OUR_TOOLS.test(text)) return {};
  return Object.fromEntries(POWERFUL_TOOLS.map((tool) => [`${SERVER_NAME}_${tool}`, action]));
}
