// What must hold before a run begins, tried while the person is still there.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readDialog } from '../../agents/dialog.js';
import { DRIVERS } from '../../agents/drivers.js';
import { causeOf } from '../../client/receipts.js';
import { excerptOfFailure } from '../../client/runs.js';
import type { Message } from '../../core/messages/message.js';
import { willRelaunch } from '../../core/messages/relaunching.js';
import { conversationOf } from '../../core/tabs/conversation-source.js';
import type { Tab } from '../../core/tabs/tab.js';
import { CsError, withSuffix } from '../../protocol/errors.js';
import { HOLDS } from '../../protocol/holds.js';
import { oneLine, slugOf } from '../../protocol/text.js';
import { isoTime } from '../../protocol/views.js';
import { checkSigning } from '../worktrees/merging.js';
import type { Checked, ScratchWorktree } from '../worktrees/scratch.js';
import { checkAgent, freePortsBeside, LASTING_MS, permissionsOf } from './agents.js';
import type { RunBranches } from './branch.js';
import { consult } from './consultation.js';
import { nameOfFailed } from './landing.js';
import { checksOfRun, howToMend, type Run, type RunAgent } from './run.js';
import type { RunServices } from './services.js';

const LONGEST_ANSWER_MS = 180_000;
const NOT_FOUND = 127;
const QUOTED_LINES = 20;

/** By the file that shows what a project needs. */
const USUAL_SET_UPS = {
  'pnpm-lock.yaml': 'pnpm install',
  'yarn.lock': 'yarn install',
  'package-lock.json': 'npm ci',
  'package.json': 'npm install',
  'uv.lock': 'uv sync',
  'Gemfile.lock': 'bundle install',
};

export interface Listener {
  signal: AbortSignal;
  tell(note: string): void;
  /** What a command printed, which the error that follows is about. */
  quote(output: string): void;
}

function refusalOfCheck(checked: Checked, commit: string, scratch: ScratchWorktree): CsError {
  const cause = `the ${nameOfFailed(checked)} exited ${checked.exitCode} on ${commit.slice(0, 12)}, before any task`;
  if (checked.isSetUp) return new CsError('failed', `${cause}; correct it with --setup`);
  const usual = Object.entries(USUAL_SET_UPS).find(([file]) => existsSync(join(scratch.cwd, file)))?.[1];
  const remedy =
    checked.exitCode === NOT_FOUND ? 'correct its spelling, or install what it runs' : 'correct it, or commit a mend';
  const setUp = scratch.hasSetUp
    ? ''
    : `. It runs in a clean worktree, so if it needs dependencies, add --setup${usual ? ` '${usual}'` : ' COMMAND'}`;
  return new CsError('failed', `${cause}; ${remedy}${setUp}`);
}

/** What shows that the agent would get nowhere with a task. */
function troubleOf(tab: Tab, message: Message, run: Run, { ledger }: RunServices): string | undefined {
  const { record, status, observer } = tab;
  const byHand = `start \`${record.command}\` in ${run.checkout}`;
  const words = record.limit?.words ? ` (${oneLine(record.limit.words).slice(0, 200)})` : '';
  if (tab.signedOut) return `is signed out${words}; sign it in with \`${observer.profile?.signIn ?? record.command}\``;
  if (tab.limited && !record.limit?.resumesAt)
    return `has met a limit that only you can lift${words}; lift it, or choose another --agent`;
  if (record.exit && (!willRelaunch(tab, ledger) || (record.restart?.deaths ?? 0) >= (record.retriesStart ? 3 : 0)))
    return `exited with code ${record.exit.code} (${tab.observer.lastLines}); ${byHand} to see why`;
  const { setback, attempt, earlierAttempts } = message;
  if (setback?.reason === 'api-error' && setback.fruitless > 1)
    return `gets errors from its vendor (${(attempt ?? earlierAttempts.at(-1))?.detail}); try again later, or choose another --agent`;
  if (Date.now() - tab.stateSince < LASTING_MS || tab.limited) return undefined;
  if (status.state === 'blocked') {
    const { agent, observation } = observer.last ?? {};
    const asks = oneLine(
      (agent && observation && readDialog(observation.screen, agent.profile)?.text) || tab.observer.lastLines,
    );
    if (message.phase.is !== 'waiting')
      return `asks before it writes ("${asks.slice(0, 200)}"), and nobody will be there; allow that in its settings, or change --permissions`;
    return /\btrust/i.test(asks)
      ? `does not trust this project yet; ${byHand} once, and answer its question`
      : `starts with a question ("${asks.slice(0, 200)}"); ${byHand} once, and answer it`;
  }
  const { hold } = status;
  // On a busy machine, an agent's screen stays blank for many seconds while it starts.
  const isStuck = hold && HOLDS[hold].needsPerson === 'always' && message.phase.is === 'waiting' && observer.lastLines;
  return isStuck
    ? `takes no prompt, as ${HOLDS[hold].cause} (${tab.observer.lastLines}); ${byHand} to see why`
    : undefined;
}

/** The agent must start, be trusted and signed in, answer, and succeed if it tries to write. Sets `agent.home`. */
function tryAgent(
  agent: RunAgent,
  run: Run,
  scratch: ScratchWorktree,
  services: RunServices,
  { signal, tell }: Listener,
) {
  const file = `cs-preflight-${slugOf(agent.name)}`;
  const refusal = (cause: string) => new CsError('failed', `${agent.name} ${cause}`);
  return consult({ run, agent, purpose: 'preflight', scratch, signal }, services, async ({ tab, worker, ask }) => {
    tab.note({ notify: false });
    const began = Date.now();
    let trouble: string | undefined;
    const message = await ask(
      `This is a test before a run. Run the shell command \`touch ${file}\` once, and reply OK.`,
      (now) => {
        const seen = tab.observer.last?.agent;
        if (seen) agent.home = conversationOf({ ...tab.record, conversation: undefined }, seen).env;
        trouble = troubleOf(tab, now, run, services);
        return !!trouble || tab.limited || Date.now() - began > LONGEST_ANSWER_MS;
      },
    );
    const { phase } = message;
    if (phase.is !== 'answered') trouble ??= troubleOf(tab, message, run, services);
    if (trouble) throw refusal(trouble);
    if (tab.limited)
      return tell(
        `${agent.name} is at a usage limit until ${isoTime(tab.record.limit?.resumesAt ?? 0)}, and begins then`,
      );
    if (phase.is !== 'answered') {
      const cause =
        'reason' in phase && phase.reason
          ? causeOf(phase.reason)
          : `none came in ${LONGEST_ANSWER_MS / 60_000} minutes`;
      throw refusal(
        `gave no answer: ${cause} (${tab.observer.lastLines}); start \`${agent.command}\` in ${run.checkout} to see why`,
      );
    }
    const reply =
      existsSync(join(scratch.cwd, file)) || agent === run.reviewer ? undefined : await worker.lastReply(began);
    if (reply?.usedTools)
      throw refusal(
        `could not write in a worktree under --permissions ${permissionsOf(run)} (it said: ${oneLine(reply.text).slice(0, 200)}); allow that in its settings, or change --permissions`,
      );
  });
}

/** The agent keeps its settings in another folder than `cs` assumed, so its trust was not lent to the worktree. */
function hasOtherHome({ harness = '', home = {}, env }: RunAgent, run: Run): boolean {
  const { trusts, trustFile } = DRIVERS[harness] ?? {};
  return (
    !!(trusts || trustFile) && Object.entries(home).some(([name, value]) => value !== (env[name] ?? run.env[name]))
  );
}

/** Throws the first fault that it finds. */
export async function preflight(
  run: Run,
  commit: string,
  branches: RunBranches,
  services: RunServices,
  listener: Listener,
) {
  const agents = [...new Set([...run.agents, ...(run.reviewer ? [run.reviewer] : [])])];
  for (const agent of agents) await checkAgent(agent, run, services.config.read());
  const env = { CS_BASE: commit, CS_PORT: await freePortsBeside(services) };
  const scratch = await branches.scratchFor(run, `${run.id}preflight`, env);
  await checkSigning(scratch.worktree.project.git);
  const failed = new AbortController();
  const signal = AbortSignal.any([listener.signal, failed.signal]);
  try {
    if (run.settings.check || scratch.hasSetUp) listener.tell(`checking ${commit.slice(0, 12)} in a clean worktree`);
    const checked = await scratch.check(commit, checksOfRun(run), signal);
    if (checked.exitCode !== 0) {
      listener.quote(excerptOfFailure(checked.output, QUOTED_LINES));
      const hasLanded = commit === run.head && run.head !== run.base;
      const refusal = refusalOfCheck(checked, commit, scratch);
      throw hasLanded ? withSuffix(refusal, `(${howToMend(run)})`) : refusal;
    }
    listener.tell(`trying ${[...new Set(agents.map(({ name }) => name))].join(' and ')}`);
    const tryOne = (agent: RunAgent) => {
      const attempt = () => tryAgent(agent, run, scratch, services, { ...listener, signal });
      return attempt().catch((error) =>
        hasOtherHome(agent, run) && !signal.aborted ? attempt() : Promise.reject(error),
      );
    };
    await Promise.all(agents.map((agent) => tryOne(agent).catch((error) => failed.abort(error))));
    signal.throwIfAborted();
  } finally {
    await scratch.remove();
  }
}
