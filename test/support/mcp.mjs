// The SDK's own client, connected to the built `cs mcp`.
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { CS } from './world.mjs';

/** The directive that makes the lab's mock model call a tool. */
export const mcpCall = (tool, args = {}) => `[[mcp ${tool} ${JSON.stringify(args)}]]`;

/** `call` returns a tool's result and throws on a refusal; `refusal` does the opposite. The caller must `close` it. */
export async function connectMcp(
  world,
  { env = world.env, argv = [process.execPath, CS, 'mcp'], transport, name = 'test' } = {},
) {
  const client = new Client({ name, version: '1' });
  const [command, ...args] = argv;
  await client.connect(transport ?? new StdioClientTransport({ command, args, env, cwd: world.work }));
  const expecting =
    (refused) =>
    async (name, input = {}, options = {}) => {
      const { isError = false, content } = await client.callTool({ name, arguments: input }, undefined, {
        timeout: 170_000,
        ...options,
      });
      if (isError !== refused) throw new Error(`${name} ${isError ? 'was refused' : 'gave'}: ${content[0].text}`);
      return refused ? content[0].text : JSON.parse(content[0].text);
    };
  return { client, call: expecting(false), refusal: expecting(true), close: () => client.close() };
}
