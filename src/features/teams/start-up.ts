import { quote } from 'shlex';
import { pause } from '../../base/system/async.js';
import type { Tab } from '../../core/tabs/tab.js';
import { capture, isDeathNotice } from '../../terminal/tmux/panes.js';
import type { Tmux } from '../../terminal/tmux/tmux.js';

/** A command that is neither an agent nor a shell counts as started once it has lived this long. */
const PLAIN_START_MS = 1000;
/** A slow agent is not waited for beyond this; its prompt is queued all the same. */
const LONGEST_WATCH_MS = 15_000;
const LOOK_EVERY_MS = 150;

async function lastOutput(tab: Tab, tmux: Tmux): Promise<string> {
  const lines = (await capture(tmux, tab.ref, ['-J', '-S', '-']))?.text.split('\n') ?? [];
  const last = lines.map((line) => line.trim()).findLast((line) => line && !isDeathNotice(line));
  return last ? ` (${last.slice(0, 200)})` : '';
}

/** Watches a member until it is up. Returns why it is not, if it ended first. */
export async function startFailure(tab: Tab, tmux: Tmux): Promise<string | undefined> {
  for (; ; await pause(LOOK_EVERY_MS)) {
    const snapshot = await tab.observer.look();
    if (!snapshot) return 'its pane is gone; load the team again';
    const { exit, launchedAt } = tab.record;
    if (exit) {
      const remedy = `see \`cs terminal scrollback -t ${quote(tab.name)}\`, put it right and load the team again`;
      return `it exited with code ${exit.code ?? 'unknown'}${await lastOutput(tab, tmux)}; ${remedy}`;
    }
    const age = Date.now() - launchedAt;
    const { composer, activity } = snapshot.agent?.reading ?? {};
    const awaited = (snapshot.agent || tab.record.harness) && snapshot.starting;
    if (composer || activity === 'dialog' || snapshot.shell) return undefined;
    if (age >= (awaited ? LONGEST_WATCH_MS : PLAIN_START_MS)) return undefined;
  }
}
