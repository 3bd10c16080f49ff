import { HOLDS } from '../../protocol/holds.js';
import type { Explanation } from '../../protocol/views.js';
import type { Seen } from '../tabs/select.js';
import { contentOf } from './delivery/gate.js';
import type { TabWorker } from './worker.js';

const CONTENTS = {
  empty: 'empty',
  own: 'holds what raw writes typed',
  leftover: "holds cs's last message",
  draft: 'holds a draft',
};

/** Names programs but not their arguments, and drafts but not their text: either may hold a secret. */
export function explain({ tab, snapshot }: Seen, worker: TabWorker): Explanation {
  const { input } = worker;
  const { pane, shell, mark } = snapshot;
  const target = input.targetFor({ kind: 'raw' }, snapshot);
  const { composer, reports = [] } = target?.reading ?? {};
  const memory = input.memory();

  const signals = {
    program: pane.dead ? 'exited' : snapshot.foreground.map(({ argv, pid }) => `${argv[0]} (pid ${pid})`).join(', '),
    profile: snapshot.unprofiled
      ? `none for ${snapshot.unprofiled}, which is an agent`
      : target && `${target.profile.name}, by its ${target.identified ? 'process' : 'screen'}`,
    verdict: target && `${target.reading.activity}: ${target.reading.because}`,
    ...Object.fromEntries(reports.map(({ source, activity }) => [source, activity])),
    composer: target && (composer ? CONTENTS[contentOf(composer, target, memory)] : 'not found'),
    'prompt hooks': shell && (mark ? mark.phase : 'none, so drafts are guessed from the screen'),
    'shell line': shell?.line && (shell.line.empty ? 'empty' : 'holds text'),
    'last output': `${(Math.min(snapshot.observation.quietMs, snapshot.at - tab.record.launchedAt) / 1000).toFixed(1)} s ago`,
    'last write': memory.unsettled ? 'its turn has not ended' : undefined,
    subagents: tab.delegating ? 'running for the last message' : undefined,
    login: tab.signedOut ? `refused: ${tab.record.limit?.words ?? 'no reason was given'}` : undefined,
    model: tab.noAnswer?.cause,
    'usage limit': tab.limited && !tab.signedOut ? `until ${tab.view().resumes_at ?? 'a person lifts it'}` : undefined,
    pane: pane.inMode ? 'in copy mode' : pane.inputOff ? 'input is off' : 'takes input',
    log: tab.record.logged ? undefined : 'none, as the pane has a pipe-pane of its own',
  };
  const hold =
    tab.status.queueDepth > 0
      ? tab.shownHold(worker.holdAt(snapshot) ?? null)
      : (tab.view().hold ?? input.holdFor({ kind: target ? 'poke' : 'shell', waitedMs: 0 }, snapshot));
  return {
    tab: tab.view(),
    signals: Object.fromEntries(
      Object.entries(signals).filter((entry): entry is [string, string] => entry[1] !== undefined),
    ),
    hold: hold ?? null,
    release: hold ? HOLDS[hold].release.replaceAll('ID', memory.leftover?.id ?? 'ID') : null,
  };
}
