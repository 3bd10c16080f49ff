import { dirname } from 'node:path';

/**
 * A folder for the PATH in which `claude`, `codex` and `gemini` start the stand-in, whatever their arguments.
 * `world.prompts('claude')` reads its log.
 */
export function standInAgents(world) {
  const script = (agent) =>
    `#!/bin/sh\n[ "$1" != --version ] || exec echo stand-in\nexec ${world.standinCommand(agent)}\n`;
  return dirname(['claude', 'codex', 'gemini'].map((agent) => world.file(`agents/${agent}`, script(agent), 0o755))[0]);
}
