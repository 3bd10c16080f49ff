import { statSync } from 'node:fs';
import { join } from 'node:path';
import { outOfReach, unless } from '../../base/system/expected.js';
import { listDir } from '../../base/system/files.js';
import { agentDir } from '../adapters/adapter.js';
import { claudeStatus } from '../adapters/claude.js';
import { type Parts, textOfParts } from '../adapters/transcript.js';
import { type Archive, leadingLines } from './archive.js';

interface Line {
  type?: string;
  isMeta?: boolean;
  message?: { content: Parts };
}

/** Commands such as /clear are recorded too, but never fill this much. */
const SURELY_USED_BYTES = 1024 * 1024;

const isTalk = ({ type, isMeta, message }: Line) =>
  type === 'assistant' ||
  (type === 'user' && !isMeta && !/^<(local-)?command-/.test(textOfParts(message?.content ?? '')));

const holdsTalk = (file: string) =>
  (unless(outOfReach, () => statSync(file).size) ?? 0) > SURELY_USED_BYTES ||
  leadingLines<Line>(file, SURELY_USED_BYTES).some(isTalk);

export const claude: Archive = {
  variable: 'CLAUDE_CONFIG_DIR',
  grammar: {
    choosers: /^(-c|-r|--continue|--resume|--session-id|--fork-session|--from-pr)$/,
    switches:
      /^(-c|--(continue|fork-session|verbose|ide|chrome|bare|safe-mode|(no|strict|disable|allow|dangerously)-.*))$/,
    lists: /^--(add-dir|(dis)?allowed(-t|T)ools|tools|mcp-config|betas|file)$/,
  },

  current: async (subject, { known }) => claudeStatus(subject)?.sessionId ?? known,

  hasHistory(subject, id) {
    const projects = join(agentDir(subject, this.variable, '.claude'), 'projects');
    return listDir(projects).some((project) => holdsTalk(join(projects, project, `${id}.jsonl`)));
  },
};
