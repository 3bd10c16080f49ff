import { Readable } from 'node:stream';
import { setTimeout as delay, setImmediate as nextTurn } from 'node:timers/promises';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { ErrorCode } from '@modelcontextprotocol/sdk/types.js';
import type { Client } from '../../client/client.js';
import { CsError } from '../../protocol/errors.js';
import { MAX_FRAME_BYTES } from '../../protocol/limits.js';
import { type RequestId, requestLines } from './requests.js';
import { createServer } from './server.js';
import { tools } from './tools/index.js';

export { configText, install } from './install.js';

/** A script that pipes a request in ends its input at once, and still wants the answer. */
const LAST_ANSWERS_MS = 5000;

const OVERSIZED = `a request is over the limit of ${MAX_FRAME_BYTES >> 20} MiB, so nothing was done for it; send less in one call`;

/** Serves MCP on standard input and output until the other side closes them. */
export async function serveMcp(client: Client): Promise<void> {
  // An id or a name works wherever the tab lives.
  client.caller.anyNode = true;
  const calls = new Set<Promise<unknown>>();
  const server = createServer(tools, client, calls);
  const closed = new Promise<void>((resolve) => {
    server.onclose = resolve;
  });
  const close = () => {
    // First, since the server aborts its calls as if they were cancelled, which would take their messages back.
    client.close();
    void server.close();
  };
  const answerThenClose = async () => {
    await nextTurn();
    await Promise.race([Promise.all(calls), delay(LAST_ANSWERS_MS, undefined, { ref: false })]);
    await nextTurn();
    close();
  };
  let refused = false;
  const refuse = (id: RequestId) => {
    refused = true;
    const error = { code: ErrorCode.InvalidRequest, message: OVERSIZED };
    process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', id, error })}\n`);
  };
  const input = Readable.from(requestLines(process.stdin, refuse));
  input.on('end', answerThenClose).on('error', close);
  process.stdout.on('error', close);
  await server.connect(new StdioServerTransport(input, process.stdout, { maxBufferSize: MAX_FRAME_BYTES }));
  await closed;
  process.stdin.destroy();
  if (refused) throw new CsError('failed', OVERSIZED);
}

export { installSkill, skillText } from './skill.js';
