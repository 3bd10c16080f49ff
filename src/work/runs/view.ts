// A run as people and scripts see it.

import { hasSucceeded } from '../../core/messages/message.js';
import type { Tab } from '../../core/tabs/tab.js';
import { REASONS_FOR_THE_PERSON } from '../../protocol/reasons.js';
import type { RunProblem, RunTaskState, RunTaskView, RunView } from '../../protocol/runs.js';
import { isoTime, LOCAL } from '../../protocol/views.js';
import { reasonOf } from '../queue/receipt.js';
import { branchOf, currentAttempt, type Task } from '../tasks/task.js';
import { BRANCH_PREFIX } from '../worktrees/branch-store.js';
import { tabAtDialog, tabsOfRun } from './agents.js';
import type { Planned } from './planning.js';
import { branchOfRun, howToMend, type Run } from './run.js';
import type { RunServices } from './services.js';

export interface Viewing extends RunServices {
  /** What a person has to do something about in one of its tabs. */
  problemsOf(tab: Tab): (RunProblem & { need: string })[];
}

function stateOf(task: Task): RunTaskState {
  const { phase } = task;
  const reason = reasonOf(task) ?? '';
  if (phase.is === 'waiting' || reason === 'dependency') return 'waiting';
  if (phase.is === 'running' || phase.is === 'closing') return 'working';
  if (phase.is === 'cancelled') return 'dropped';
  return phase.is === 'answered' ? 'landed' : REASONS_FOR_THE_PERSON.includes(reason) ? 'needs-you' : 'failed';
}

const NOT_BEGUN = {
  state: 'waiting',
  reason: null,
  question: null,
  commit: null,
  agent: null,
  detail: null,
  output: null,
  stage: null,
  hold: null,
  started_at: null,
  subject: null,
  added: 0,
  removed: 0,
  branch: null,
  worktree: null,
  merged: false,
  edited: false,
} as const;

/** Makes the views of one run's tasks. */
export class TaskViews {
  private readonly keyOfId: Map<string, string>;
  private readonly othersKeys: Set<string>;

  constructor(
    private readonly run: Run,
    private readonly services: Viewing,
    planned: Planned[] = [],
  ) {
    this.keyOfId = new Map([...run.tasks, ...planned].map(({ id, key }) => [id, key]));
    const others = services.runStore.all(run.workspace).filter(({ id, name }) => id !== run.id && name !== run.name);
    this.othersKeys = new Set(others.flatMap(({ tasks }) => tasks.map(({ key }) => key)));
  }

  ofPlanned({ item, key, after, task, isEdited }: Planned): RunTaskView {
    const fromFile = { text: item.own, check: item.check ?? null, after: this.keysOf(after) };
    if (task) return { ...this.of(task), ...fromFile, edited: !!isEdited && hasSucceeded(task) };
    return { id: null, key, ...fromFile, ...NOT_BEGUN, flags: [], reviews: [], overruled: [], handle: key };
  }

  of(task: Task): RunTaskView {
    const { run, services } = this;
    const { id, phase, round, work, checked, attempts } = task;
    const { key = id, own = '', check = null, isEdited = false } = task.run ?? {};
    const attempt = currentAttempt(task);
    const worker = attempt && services.members.get(attempt.tabId);
    const asking = attempt && tabAtDialog(task, services);
    const waitsFor = asking ? 'dialog' : attempt && round.interruptedAt ? 'interrupted' : undefined;
    const reason = waitsFor ?? reasonOf(task) ?? null;
    const dialog = asking && services.problemsOf(asking).find(({ need }) => need === 'dialog');
    const landings = run.landings.filter((one) => one.task === id);
    // To cancel a later change to it does not take out what has landed.
    const isLanded = phase.is === 'cancelled' && landings.length > 0;
    const state = waitsFor ? 'needs-you' : isLanded ? 'landed' : stateOf(task);
    const sum = (field: 'added' | 'removed') => landings.reduce((total, one) => total + one[field], 0);
    const hasBranch = work && (work.worktree || work.commit !== work.base) && state !== 'landed';
    const isAmbiguous = this.othersKeys.has(key) || services.branches.get(run.workspace, BRANCH_PREFIX + key)?.task;
    return {
      id,
      key,
      text: own,
      state,
      reason,
      question: reason === 'blocked' ? (task.detail ?? null) : (dialog?.text.replace(/^[^:]*: /, '') ?? null),
      commit: landings.at(-1)?.commit ?? null,
      flags: task.flags ?? [],
      agent: attempts.at(-1)?.agent ?? null,
      handle: isAmbiguous ? `${run.name}/${key}` : key,
      after: this.keysOf(task.after),
      check,
      detail:
        reason === 'blocked' || reason === 'dependency'
          ? null
          : (task.detail ?? task.fault ?? ((state === 'working' && round.sentBackFor) || null)),
      output: reason === 'check' ? (checked?.output ?? null) : null,
      stage: phase.is === 'running' ? phase.stage : null,
      hold: (state === 'working' && (task.fault ? 'faulty' : worker?.tab.shownHold())) || null,
      started_at: attempt ? isoTime(attempt.startedAt) : null,
      subject: landings.at(-1)?.subject ?? null,
      added: sum('added'),
      removed: sum('removed'),
      branch: (hasBranch && branchOf(task)) || null,
      worktree: work?.worktree ?? null,
      merged: landings.length > 0 && landings.every(({ isMerged }) => isMerged),
      overruled: task.accepted ?? [],
      edited: isEdited && state === 'landed',
      reviews: task.reviews ?? [],
    };
  }

  private keysOf(ids: string[] = []): string[] {
    return ids.map((id) => this.keyOfId.get(id) ?? id);
  }
}

function problemsOf(run: Run, tasks: RunTaskView[], tabs: Tab[], services: Viewing): RunProblem[] {
  const faults = new Set(
    tasks.flatMap(({ stage, hold, detail }) => (stage === 'land' && hold === 'faulty' && detail) || []),
  );
  const lost = tabs.some(({ record }) => record.gone?.lost);
  const ofTabs = tabs.flatMap((tab) =>
    // A task's dialog is told with the task.
    tab.live
      ? services
          .problemsOf(tab)
          .filter(({ need }) => need !== 'dialog')
          .map(({ text, remedy }) => ({ text: `${tab.name} ${text}`, remedy }))
      : [],
  );
  return [
    ...(run.hold
      ? [
          {
            text: `The run is held: ${run.hold.cause}`,
            remedy: `mend that, then \`cs run\` again; ${howToMend(run)}`,
            output: run.hold.output,
          },
        ]
      : []),
    ...(lost ? [{ text: 'Its agents were lost with the tmux server', remedy: '`cs run` again brings them back' }] : []),
    ...[...faults].map((fault) => ({ text: `Nothing can land: ${fault}`, remedy: 'it then goes on by itself' })),
    ...ofTabs.filter(({ text }) => ![...faults].some((fault) => text.includes(fault))),
    ...(run.setAside ?? []).map((branch) => ({
      text: `Something else committed on ${branchOfRun(run)}; that was not checked, and has been moved to ${branch}`,
      remedy: `look at it with \`git log -p ${branch}\`; merge that branch if you want it, and delete it`,
    })),
  ];
}

export function viewOfRun(run: Run, tasks: RunTaskView[], isAtRest: boolean, services: Viewing): RunView {
  const tabs = tabsOfRun(run, services);
  const limits = tabs.flatMap((tab) => {
    const { resumes_at } = tab.view();
    return resumes_at ? [[tab.record.run?.agent ?? '', resumes_at] as const] : [];
  });
  const isStopped = run.stoppedSeq !== undefined && tasks.some(({ state }) => state === 'waiting');
  return {
    name: run.name,
    branch: branchOfRun(run),
    tasks,
    state: !isAtRest ? 'working' : run.hold ? 'held' : isStopped ? 'stopped' : 'at-rest',
    file: run.file,
    workspace: run.workspace,
    node: LOCAL,
    sent_from: run.sent ? { file: run.sent.file, checkout: run.sent.checkout } : null,
    check: run.settings.check || null,
    all_checked:
      !!run.settings.check && run.landings.every(({ isMerged, check }) => isMerged || check === run.settings.check),
    head: run.head ?? null,
    unmerged: run.head !== run.base,
    problems: problemsOf(run, tasks, tabs, services),
    limited: [...new Map(limits)].map(([agent, resumes_at]) => ({ agent, resumes_at })),
  };
}
