import { dirname } from 'node:path';

/** A folder for the PATH in which `claude`, `codex` and `gemini` start the stand-in. `world.prompts('claude')` reads its log. */
export function standInAgents(world) {
  const install = (agent) => world.file(`agents/${agent}`, `#!/bin/sh\nexec ${world.standinCommand(agent)}\n`, 0o755);
  return dirname(['claude', 'codex', 'gemini'].map(install)[0]);
}
