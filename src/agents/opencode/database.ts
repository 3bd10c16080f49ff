import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { execa } from 'execa';
import { parseJson } from '../../base/system/expected.js';
import { modifiedAt } from '../../base/system/files.js';
import { filesBeingWritten, foregroundProcesses } from '../../base/system/processes.js';
import { type AgentProcess, agentDir, environmentOf } from '../process.js';

const PATIENCE_MS = 30_000;

const READ_ONLY_QUERY = `const { CS_DATABASE, CS_QUERY } = process.env;
const database = new (require('bun:sqlite').Database)(CS_DATABASE, { readonly: true });
await Bun.write(Bun.stdout, JSON.stringify(database.query(CS_QUERY).all()));`;

export const dataDir = (name: string, agent: AgentProcess): string =>
  join(agentDir(agent, 'XDG_DATA_HOME', '.local/share'), name);

async function databaseOf(name: string, agent: AgentProcess): Promise<string> {
  const open = (await filesBeingWritten(agent.pids)).find((file) => new RegExp(`/${name}[^/]*\\.db$`).test(file));
  return open ?? resolve(dataDir(name, agent), environmentOf(agent)[`${name.toUpperCase()}_DB`] || `${name}.db`);
}

/** npm may wrap the binary in a Node script, which would consume the arguments meant for Bun. */
async function binaryOf(name: string, { program, pids }: AgentProcess): Promise<string[]> {
  const [wrapper] = pids;
  const started = program.length > 1 && wrapper ? await foregroundProcesses(wrapper) : [];
  return started.find(({ argv }) => new RegExp(`/\\.?${name}$`).test(argv[0] ?? ''))?.argv.slice(0, 1) ?? program;
}

/**
 * Its conversations are in an SQLite database that it has open, which only a native SQLite can share. Its program is a
 * Bun executable, and can be told to be plain Bun: that answers in some 15 ms, where `opencode db` takes a second.
 */
export async function query<Row>(name: string, agent: AgentProcess, sql: string): Promise<Row[]> {
  const [program = name, ...script] = await binaryOf(name, agent);
  const run = async (args: string[], cwd: string, more = {}) => {
    const options = { env: { ...environmentOf(agent), ...more }, cwd, timeout: PATIENCE_MS };
    const { stdout } = await execa(program, [...script, ...args], { ...options, stdin: 'ignore', reject: false });
    return parseJson<Row[]>(stdout ?? '');
  };
  const file = await databaseOf(name, agent);
  if (!existsSync(file) && !environmentOf(agent)[`${name.toUpperCase()}_DB`]) return [];
  // In the project's directory, Bun would run what the project's bunfig.toml preloads.
  const quickly = await run(['-e', READ_ONLY_QUERY], '/', { BUN_BE_BUN: '1', CS_DATABASE: file, CS_QUERY: sql });
  return quickly ?? (await run(['db', sql, '--format', 'json', '--pure'], agent.cwd)) ?? [];
}

const versions = new Map<string, number>();

/** The agent's major version. Asking takes a second, so it is done once for each build. */
export async function versionOf(name: string, agent: AgentProcess): Promise<number> {
  const [program = name, ...script] = await binaryOf(name, agent);
  const build = `${program} ${modifiedAt(program) || agent.pids[0]}`;
  if (!versions.has(build)) {
    const options = { env: environmentOf(agent), stdin: 'ignore', reject: false, timeout: PATIENCE_MS } as const;
    const major = (await execa(program, [...script, '--version'], options)).stdout?.match(/(\d+)\.\d/)?.[1];
    if (major) versions.set(build, Number(major));
  }
  return versions.get(build) ?? 1;
}
