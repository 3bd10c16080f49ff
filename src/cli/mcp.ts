import { type Command, clientOf, group, type Register } from './support/command.js';

export const mcp: Register = (parent) => {
  group(parent, 'mcp', { summary: 'Serve the MCP tools on standard input and output' }).action(
    async (_options: unknown, command: Command) => (await import('../mcp/main.js')).serveMcp(clientOf(command)),
  );
};
