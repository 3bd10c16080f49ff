import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import type { Client } from '../client/client.js';
import { createServer } from './server.js';
import { tools } from './tools/index.js';

/** Serves MCP on standard input and output until the other side closes them. */
export async function serveMcp(client: Client): Promise<void> {
  const server = createServer(tools, client);
  const closed = new Promise<void>((resolve) => {
    server.onclose = resolve;
  });
  const close = () => void server.close();
  process.stdin.on('end', close).on('error', close);
  process.stdout.on('error', close);
  await server.connect(new StdioServerTransport());
  await closed;
}
