import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import type { Client } from '../client/client.js';
import { MAX_FRAME_BYTES } from '../protocol/limits.js';
import { createServer } from './server.js';
import { tools } from './tools/index.js';

export { configText, install, mcpAgent } from './install.js';

/** Serves MCP on standard input and output until the other side closes them. */
export async function serveMcp(client: Client): Promise<void> {
  const server = createServer(tools, client);
  const closed = new Promise<void>((resolve) => {
    server.onclose = resolve;
  });
  const close = () => void server.close();
  process.stdin.on('end', close).on('error', close);
  process.stdout.on('error', close);
  // The transport hangs up on a longer line. Up to there, an oversized argument is refused with its cause.
  await server.connect(new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: MAX_FRAME_BYTES }));
  await closed;
}
