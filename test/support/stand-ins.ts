import { dirname } from 'node:path';

/** A task with a branch has to change something. */
const CHANGE = 'test -z "$CS_TASK" || echo done >"$CS_TASK"';

/**
 * A folder for the PATH in which `claude`, `codex` and `gemini` start the stand-in, whatever their arguments.
 * `world.prompts('claude')` reads its log.
 */
export function standInAgents(world) {
  const script = (agent) =>
    `#!/bin/sh\n[ "$1" != --version ] || exec echo stand-in\nexec ${world.standinCommand(agent, '--habit', CHANGE)}\n`;
  return dirname(['claude', 'codex', 'gemini'].map((agent) => world.file(`agents/${agent}`, script(agent), 0o755))[0]);
}
