import { dirname } from 'node:path';

/** A task with a branch has to change something. */
const CHANGE = 'test -z "$CS_TASK" || echo done >"$CS_TASK"';

/** What `cs` runs to learn an agent's version, and whether codex's sandbox works. */
const PROBES = 'case " $* " in " --version "*) exec echo stand-in ;; *" sandbox -- "*) exec echo proxy=1 ;; esac';

/**
 * A folder for the PATH in which `claude`, `codex` and `gemini` start the stand-in, whatever their arguments.
 * `world.prompts('claude')` reads its log.
 */
export function standInAgents(world, ...flags) {
  const script = (agent) => `#!/bin/sh\n${PROBES}\nexec ${world.standinCommand(agent, '--habit', CHANGE, ...flags)}\n`;
  return dirname(['claude', 'codex', 'gemini'].map((agent) => world.file(`agents/${agent}`, script(agent), 0o755))[0]);
}
