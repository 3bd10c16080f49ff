import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { outOfReach, unless } from '../../base/system/expected.js';
import { openFiles } from '../../base/system/processes.js';
import { agentDir } from '../adapters/adapter.js';
import { type Archive, leadingLines } from './archive.js';

const HEADER_BYTES = 256 * 1024;

/** A thread's lock is open from its start, and its rollout from its first prompt. */
const threadOf = (file: string) => file.match(/(?:thread-writer-locks\/|rollout-[^/]*-)([\da-f-]{36})\.\w+$/)?.[1];

function isSubagent(file: string): boolean {
  const [header] = leadingLines<{ payload?: { source?: { subagent?: unknown } } }>(file, HEADER_BYTES);
  return header?.payload?.source?.subagent !== undefined;
}

const modifiedAt = (file: string) => unless(outOfReach, () => statSync(file).mtimeMs) ?? 0;

export const codex: Archive = {
  variable: 'CODEX_HOME',
  grammar: {
    choosers: /^(--last|--all|--include-non-interactive|-i|--image)$/,
    switches: /^--(last|all|oss|search|yolo|full-auto|(no|strict|include|dangerously)-.*)$/,
  },

  async current(subject, { known, transcript }) {
    // The threads from before a /clear stay open, so the one last written to is the one on screen.
    const open = (await openFiles(subject.pids)).filter(threadOf).sort((a, b) => modifiedAt(b) - modifiedAt(a));
    const isOwn = (file: string) =>
      !open.some((other) => other.endsWith(`${threadOf(file)}.jsonl`) && isSubagent(other));
    // Under codex's shared background server it holds nothing open itself.
    return threadOf(open.find(isOwn) ?? transcript ?? '') ?? known;
  },

  hasHistory(subject, id) {
    const sessions = join(agentDir(subject, this.variable, '.codex'), 'sessions');
    const names = unless(outOfReach, () => readdirSync(sessions, { recursive: true, encoding: 'utf8' })) ?? [];
    return names.some((name) => name.includes(id));
  },
};
