import * as z from 'zod';
import { malformed, unless } from '../../../base/system/expected.js';
import { CsError } from '../../../protocol/errors.js';
import { partResumes } from '../parts.js';
import { type Resume, type Tool, timeoutMs, tool, UNTRUSTED } from '../tool.js';
import { fileTools } from './files.js';
import { humanResumes, humanTools } from './human.js';
import { messageResumes, messageTools } from './messages.js';
import { subshellTools } from './subshells.js';
import { terminalResumes, terminalTools } from './terminal.js';

const waitTool = (resumes: Record<string, Resume>): Tool =>
  tool({
    name: 'wait',
    description: `Go on waiting for an exec_in_terminal, ask_agent or ask_human that returned before it was done. Returns what that tool returns. Also gives the next part of a result that has \`more\`. ${UNTRUSTED}`,
    effect: 'reads',
    input: z.object({
      handle: z.string().max(2000).describe('The `handle` in that result'),
      timeout_ms: timeoutMs(),
    }),
    run({ handle, timeout_ms }, context) {
      const [kind = '', ...parts] = unless(malformed, () => handle.split(':').map(decodeURIComponent)) ?? [];
      const resume = Object.hasOwn(resumes, kind) ? resumes[kind] : undefined;
      if (resume && parts.length > 0) return resume(parts, timeout_ms, context);
      throw new CsError('usage', `"${handle}" is no handle; pass the \`handle\` of the call that timed out`);
    },
  });

export const tools: Tool[] = [
  ...subshellTools,
  ...terminalTools,
  ...messageTools,
  ...humanTools,
  waitTool({ ...terminalResumes, ...messageResumes, ...humanResumes, ...partResumes }),
  ...fileTools,
];
