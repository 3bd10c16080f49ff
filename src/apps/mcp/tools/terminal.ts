import * as z from 'zod';
import { CsError } from '../../../protocol/errors.js';
import { linesOf } from '../../../protocol/log-lines.js';
import { byteOffset, readLimit } from '../../../protocol/methods/define.js';
import { type ExecResult, shellCommand } from '../../../protocol/methods/exec.js';
import { largestFitting, readFitting } from '../room.js';
import { handleOf, type Resume, type Tool, tabId, timeoutMs, tool, UNTRUSTED, waitMs } from '../tool.js';

const EXEC_TIMEOUT_MS = 30_000;

const READ_THE_START = 'This is the end of the output. read_subshell_log from startByte gives all of it.';

/** At most the last `count` characters, from the start of a line unless that loses most of them. */
function endOf(text: string, count: number): string {
  if (text.length <= count) return text;
  const from = text.length - count;
  const line = text.indexOf('\n', from - 1) + 1;
  return text.slice(line > 0 && line - from < count / 2 ? line : from).replace(/^[\udc00-\udfff]/, '');
}

function execView({ exec, tabId: tab, pending, startByte, ...result }: ExecResult, room: number): unknown {
  return largestFitting(room, result.output.length, (count) => {
    const truncated = result.truncated || count < result.output.length;
    return {
      ...result,
      output: endOf(result.output, count),
      truncated,
      ...(truncated && { startByte, note: READ_THE_START }),
      ...(result.status !== 'completed' && { pending: endOf(pending, count), handle: handleOf('exec', tab, exec) }),
    };
  });
}

export const terminalResumes: Record<string, Resume> = {
  exec: ([name = '', exec = ''], ms, { client, signal, room }) =>
    client.call('shell.wait', { name, exec, timeoutMs: ms }, { signal }).then((result) => execView(result, room)),
};

export const terminalTools: Tool[] = [
  tool({
    name: 'exec_in_terminal',
    description: `Run a command in a tab's idle shell, and get its exit code and its output, or the end of a long one. cd and export persist. A timeout leaves it running: \`pending\` then shows a question it may be asking, send_to_subshell answers, send_keys C-c stops it, and \`wait\` gets the result. ${UNTRUSTED}`,
    effect: 'destroys',
    input: z.object({
      subshell_id: tabId.optional(),
      id: tabId.optional().describe('The same as subshell_id'),
      command: shellCommand.describe("In that shell's syntax; may be several lines"),
      timeout_ms: timeoutMs(EXEC_TIMEOUT_MS),
    }),
    async run({ subshell_id, id, command, timeout_ms }, { client, signal, room }) {
      const name = subshell_id ?? id;
      if (name === undefined) throw new CsError('usage', 'no tab is named; pass subshell_id');
      return execView(await client.call('shell.exec', { name, command, timeoutMs: timeout_ms }, { signal }), room);
    },
  }),
  tool({
    name: 'read_subshell_log',
    description: `Read a tab's output as plain lines. Without from_byte you get the last lines; pass nextByte as from_byte to get only what is new. \`pending\` is the unfinished last line, such as a question. \`truncated\` means more is waiting, \`continues\` that the last line goes on in the next read, and \`missed\` counts bytes no longer kept. For a full-screen program use read_screen. ${UNTRUSTED}`,
    effect: 'reads',
    input: z.object({
      id: tabId,
      from_byte: byteOffset.optional(),
      limit: readLimit.describe('The most bytes to return'),
      wait_ms: waitMs.optional().describe('Wait this long for a new line'),
    }),
    run: ({ id, from_byte, limit, wait_ms }, { client, signal, room }) =>
      readFitting(room, limit, async (bytes, again) => {
        const request = { name: id, fromByte: from_byte, limit: bytes, waitMs: again ? undefined : wait_ms };
        return linesOf(await client.call('log.read', request, { signal }));
      }),
  }),
  tool({
    name: 'read_screen',
    description: `What a tab shows now, row by row, with its cursor and state. ${UNTRUSTED}`,
    effect: 'reads',
    input: z.object({ id: tabId }),
    run: ({ id }, { client, signal }) => client.call('tabs.screen', { name: id }, { signal }),
  }),
];
