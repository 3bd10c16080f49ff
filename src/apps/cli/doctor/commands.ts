// Other programs' settings name a Node and this cs by their paths, which an upgrade may have taken away.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { DRIVERS } from '../../../agents/drivers.js';
import { notRunning } from '../../../agents/process.js';
import { readText } from '../../../base/system/files.js';
import type { Finding } from './check.js';

/** Matches a shell line, JSON or TOML. Paths may hold spaces, so `missingPath` finds where each starts. */
const NODE_AND_CS = /([^\n"']*\/node[\w.-]*)["',\s]+(?:["']?args["']?\s*[:=]\s*\[\s*["'])?([^\n"']*\/bin\/cs\.cjs)/g;

/** Undefined if the text ends in a path that exists. */
function missingPath(text: string): string | undefined {
  const paths = [...text.matchAll(/(?<=^| )\//g)].map(({ index }) => text.slice(index));
  return paths.some((path) => existsSync(path)) ? undefined : paths.at(-1);
}

function firstMissing(settings: string): string | undefined {
  const lines = settings.split('\n');
  // Only the lines near a mention, since claude's file can hold megabytes.
  const near = lines.flatMap((line, at) =>
    line.includes('/bin/cs.cjs') ? lines.slice(Math.max(0, at - 2), at + 1) : [],
  );
  const inUse = near.filter((line) => line.length < 10_000 && !line.trimStart().startsWith('#')).join('\n');
  return [...inUse.matchAll(NODE_AND_CS)].flatMap(([, ...paths]) => paths.map(missingPath)).find(Boolean);
}

function settingsFiles(): [file: string, remedy: string][] {
  const { env } = process;
  const [home, config] = [homedir(), env.XDG_CONFIG_HOME || join(homedir(), '.config')];
  const bindings = 'replace its lines with those of `cs init tmux`';
  return [
    [join(home, '.tmux.conf'), bindings],
    [join(config, 'tmux/tmux.conf'), bindings],
    ...Object.entries(DRIVERS).flatMap(([agent, { mcp }]) =>
      mcp.files(notRunning()).map((file): [string, string] => [file, `run \`cs mcp install ${agent}\``]),
    ),
    [join(home, '.ssh/authorized_keys'), 'replace the line with what `cs share guest` prints'],
  ];
}

/** `stateDir` is that of the running daemon, whose `cs` for tabs shows which Node it starts popups with. */
export function storedCommands(stateDir: string | undefined): Finding {
  const lost = stateDir && firstMissing(readText(join(stateDir, 'bin/cs')) ?? '');
  if (lost)
    throw new Error(`the daemon runs ${lost}, which is gone; \`cs daemon stop\` lets the next command start another`);
  const stale = settingsFiles().flatMap(([file, remedy]) => {
    const gone = firstMissing(readText(file) ?? '');
    return gone ? `${file} names ${gone}, which is gone; ${remedy}` : [];
  });
  return stale.length > 0
    ? { warn: stale.join('. ') }
    : 'no setting of tmux, ssh or an agent names a Node or a cs that is gone';
}
