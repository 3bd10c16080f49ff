import { type Command, type CommonOptions, clientOf, group, leaf, type Register } from './support/command.js';
import { print } from './support/output.js';
import { report } from './support/result.js';

const load = () => import('../mcp/main.js');

export const mcp: Register = (parent) => {
  const server = group(parent, 'mcp', { summary: 'Serve the MCP tools on standard input and output' }).action(
    async (_options: unknown, command: Command) => (await load()).serveMcp(clientOf(command)),
  );

  leaf(server, 'config <agent>', {
    summary: "Print the server's entry as that agent has it in its settings",
    examples: ['cs mcp config claude > .mcp.json'],
  }).action(async (agent: string, options: CommonOptions) => {
    const { configText } = await load();
    print(configText(agent, options.json));
  });

  leaf(server, 'install <agent>', {
    summary: "Register the server in an agent's settings for the user",
    details: 'Gemini, pi and kimi need this. The others need it only when cs does not launch them.',
    examples: ['cs mcp install gemini'],
  }).action(async (agent: string, options: CommonOptions) => {
    const { install } = await load();
    await install(agent);
    report(options, { agent, installed: true }, `${agent} has the cs tools from its next start`);
  });
};
