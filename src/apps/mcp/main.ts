import { Readable } from 'node:stream';
import { setTimeout as delay, setImmediate as nextTurn } from 'node:timers/promises';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import type { Client } from '../../client/client.js';
import { MAX_FRAME_BYTES } from '../../protocol/limits.js';
import { createServer } from './server.js';
import { tools } from './tools/index.js';

export { configText, install } from './install.js';

/** A script that pipes a request in ends its input at once, and still wants the answer. */
const LAST_ANSWERS_MS = 5000;

/** The SDK copies all of an unfinished line each time more arrives, which takes many seconds for a long one. */
async function* inWholeLines(input: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let [held, size] = [[] as Buffer[], 0];
  for await (const chunk of input) {
    held.push(chunk);
    size += chunk.length;
    if (!chunk.includes('\n') && size <= MAX_FRAME_BYTES) continue;
    yield Buffer.concat(held);
    [held, size] = [[], 0];
  }
  // The last line may lack its newline.
  yield Buffer.concat([...held, Buffer.from('\n')]);
}

/** Serves MCP on standard input and output until the other side closes them. */
export async function serveMcp(client: Client): Promise<void> {
  // An id or a name works wherever the tab lives.
  client.caller.anyNode = true;
  const calls = new Set<Promise<unknown>>();
  const server = createServer(tools, client, calls);
  const closed = new Promise<void>((resolve) => {
    server.onclose = resolve;
  });
  const close = () => void server.close();
  const answerThenClose = async () => {
    await nextTurn();
    await Promise.race([Promise.all(calls), delay(LAST_ANSWERS_MS, undefined, { ref: false })]);
    await nextTurn();
    close();
  };
  const input = Readable.from(inWholeLines(process.stdin));
  input.on('end', answerThenClose).on('error', close);
  process.stdout.on('error', close);
  // The transport hangs up on a longer line. Up to there, an oversized argument is refused with its cause.
  await server.connect(new StdioServerTransport(input, process.stdout, { maxBufferSize: MAX_FRAME_BYTES }));
  await closed;
  process.stdin.destroy();
}
