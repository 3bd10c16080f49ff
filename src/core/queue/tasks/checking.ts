import { environmentOf } from '../../../agents/process.js';
import { type Ran, runLine } from '../../../base/system/bounded-run.js';
import { CsError } from '../../../protocol/errors.js';
import type { Tab } from '../../tabs/tab.js';
import type { Message } from '../message.js';

/** Runs a check where the agent works, and with its variables, but not as part of its pane. */
export async function runCheck(
  tab: Tab | undefined,
  { command, timeoutMs }: NonNullable<Message['check']>,
  signal: AbortSignal,
): Promise<Ran> {
  if (!tab) throw new CsError('no-match', 'its tab is closed');
  const { agent } = tab.observer.last ?? (await tab.observer.look()) ?? {};
  const { adopted, conversation } = tab.record;
  const { TMUX_PANE: _, ...env } = agent ? environmentOf(agent.place) : adopted ? process.env : tab.record.env;
  const cwd = agent?.place.cwd || conversation?.cwd || tab.record.cwd;
  signal.throwIfAborted();
  return runLine(command, { cwd, env, timeoutMs, signal });
}
