import { onTestFinished } from 'vitest';
import { connectMcp } from '../support/mcp.mjs';

/** A client that goes when the current test ends. */
export async function connect(world, options = {}) {
  const mcp = await connectMcp(world, options);
  onTestFinished(mcp.close);
  return mcp;
}

/** The environment that a shell tab's programs get. */
export async function environmentOf(world, name) {
  const script = 'process.stdout.write(JSON.stringify(process.env))';
  return JSON.parse(await world.cs('t', 'exec', '-t', name, `'${process.execPath}' -e '${script}'`));
}

/** Connects as an agent in that tab would, with none of the tab's variables. */
export async function connectAs(world, name) {
  const argv = JSON.parse((await environmentOf(world, name)).CHAN_MCP_COMMAND_JSON);
  return connect(world, { argv, env: { PATH: world.env.PATH, HOME: world.home } });
}

export const untilFile = (name) => `until [ -e ${name} ]; do sleep 0.05; done`;
