import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { parseJson } from '../../base/system/expected.js';
import { openFiles } from '../../base/system/processes.js';
import { type AgentProcess, agentDir, environmentOf } from '../process.js';

const PATIENCE_MS = 30_000;

const READ_ONLY_QUERY = `const { CS_DATABASE, CS_QUERY } = process.env;
const database = new (require('bun:sqlite').Database)(CS_DATABASE, { readonly: true });
await Bun.write(Bun.stdout, JSON.stringify(database.query(CS_QUERY).all()));`;

async function databaseOf(agent: AgentProcess): Promise<string> {
  const open = (await openFiles(agent.pids)).find((file) => /\/opencode[^/]*\.db$/.test(file));
  return open ?? join(agentDir(agent, 'XDG_DATA_HOME', '.local/share'), 'opencode', 'opencode.db');
}

/**
 * Its conversations are in an SQLite database that it has open, which only a native SQLite can share. Its program is a
 * Bun executable, and can be told to be plain Bun: that answers in some 15 ms, where `opencode db` takes a second.
 */
export async function query<Row>(agent: AgentProcess, sql: string): Promise<Row[]> {
  const [program = 'opencode', ...script] = agent.program;
  const run = async (args: string[], cwd: string, more = {}) => {
    const options = { env: { ...environmentOf(agent), ...more }, cwd, timeout: PATIENCE_MS };
    const { stdout } = await execa(program, [...script, ...args], { ...options, stdin: 'ignore', reject: false });
    return parseJson<Row[]>(stdout ?? '');
  };
  const file = await databaseOf(agent);
  if (!existsSync(file) && !environmentOf(agent).OPENCODE_DB) return [];
  // In the project's directory, Bun would run what the project's bunfig.toml preloads.
  const quickly = await run(['-e', READ_ONLY_QUERY], '/', { BUN_BE_BUN: '1', CS_DATABASE: file, CS_QUERY: sql });
  return quickly ?? (await run(['db', sql, '--format', 'json', '--pure'], agent.cwd)) ?? [];
}
