import { copyFileSync, existsSync, rmSync } from 'node:fs';
import { environmentOf, ownProcesses } from '../../agents/process.js';
import { isOver, replyOf, type Work, worksOf } from '../../agents/work.js';
import { checkoutAround } from '../../base/git/layout.js';
import { pause } from '../../base/system/async.js';
import { processTree } from '../../base/system/processes.js';
import type { ConfigFile } from '../../core/config/config.js';
import type { Message } from '../../core/messages/message.js';
import { MOST_FRUITLESS_TRIES } from '../../core/messages/retry-policy.js';
import { isShellTab } from '../../core/tabs/command-line.js';
import { type ConversationSource, runningSource, storedSource } from '../../core/tabs/conversation-source.js';
import type { Lifecycle } from '../../core/tabs/lifecycle.js';
import { type Conversation, isParked } from '../../core/tabs/record.js';
import type { Tab } from '../../core/tabs/tab.js';
import type { Queues } from '../../core/turns/queues.js';
import { CsError } from '../../protocol/errors.js';
import { HOLDS, type Hold } from '../../protocol/holds.js';
import { randomId } from '../../protocol/text.js';
import { pressKeys } from '../../terminal/tmux/input.js';
import type { Tmux } from '../../terminal/tmux/tmux.js';
import type { Place, Worker } from '../tasks/worker.js';

export interface TabServices {
  tmux: Tmux;
  config: ConfigFile;
  lifecycle: Lifecycle;
  queues: Queues;
}

/** How long after a script's keys an interrupt may be seen. */
const SCRIPTED_MS = 20_000;
const IN_USE_HOLDS: Hold[] = ['busy', 'dialog', 'draft', 'typing', 'elsewhere'];
const TO_STOP_MS = 5000;
const POLL_MS = 100;
/** An agent can look idle for a moment in the middle of a turn. */
const AT_REST_MS = 1000;

/** An agent records a prompt a little before `cs` sees that it was taken. */
const CLOCK_SLACK_MS = 5000;

const hasAnswer = (work: Work) =>
  !work.failure && work.begun && (isOver(work) || (work.turn === 'replied' && work.subagents.size === 0));

export class TabAsWorker implements Worker {
  /** What `untilAtRest` is waiting for. */
  waitsFor: Hold | undefined;

  constructor(
    readonly tab: Tab,
    private readonly services: TabServices,
  ) {}

  get id(): string {
    return this.tab.id;
  }

  get name(): string {
    return this.tab.name;
  }

  get agent(): string | undefined {
    return this.tab.record.run?.agent;
  }

  get home(): Worker['home'] {
    const { cwd, env, harness, conversation, worktree } = this.tab.record;
    return { cwd, env, program: harness ?? conversation?.agent, setUp: worktree?.setUp };
  }

  get canBranch(): boolean {
    return !this.tab.record.adopted;
  }

  get hold(): Hold | undefined {
    return this.tab.status.hold ?? undefined;
  }

  get limitedSince(): number | undefined {
    const { began, since } = this.tab.record.limit ?? {};
    return this.tab.limited ? (began ?? since) : undefined;
  }

  get isOutIndefinitely(): boolean {
    return this.tab.signedOut || (this.tab.record.limit?.times ?? 0) >= MOST_FRUITLESS_TRIES;
  }

  get isAvailable(): boolean {
    const { live, status, record } = this.tab;
    if (isParked(record)) return live && !record.pausedAt;
    const needsPerson = this.isAtDialog || (this.hold && HOLDS[this.hold].needsPerson === 'always');
    return live && !record.exit && !record.pausedAt && !needsPerson && (!!status.agent || status.state === 'starting');
  }

  get lastWords(): string | undefined {
    const { last, lastLines } = this.tab.observer;
    return last?.pane.dead ? lastLines : undefined;
  }

  get isAtDialog(): boolean {
    return this.tab.status.state === 'blocked';
  }

  get isIdle(): boolean {
    return this.tab.observer.last?.agent?.reading.activity === 'idle';
  }

  get isInTurn(): boolean {
    return this.tab.observer.last?.agent?.reading.activity === 'busy';
  }

  get wasScripted(): boolean {
    return Date.now() - this.tab.scriptedKeysAt < SCRIPTED_MS;
  }

  async untilAtRest(signal: AbortSignal): Promise<void> {
    const { tab, services } = this;
    const { input } = services.queues.workerOf(tab);
    for (; !signal.aborted; await pause(POLL_MS, signal)) {
      const snapshot = tab.live ? await tab.observer.look() : undefined;
      const hold = snapshot?.agent && input.holdFor({ kind: 'poke', waitedMs: Number.POSITIVE_INFINITY }, snapshot);
      this.waitsFor = hold && IN_USE_HOLDS.includes(hold) ? hold : undefined;
      if (!this.waitsFor) break;
    }
    this.waitsFor = undefined;
  }

  async enter(taskId: string, place: Place, earlier?: Conversation): Promise<boolean> {
    const { tab, services } = this;
    await services.lifecycle.conversations.read(tab);
    const { conversation, cwd, workspace } = tab.record;
    if (isShellTab(tab.record) && !conversation?.argv)
      throw new CsError(
        'failed',
        `cs cannot tell how the agent of "${tab.name}" was started; open one with \`cs new\``,
      );
    const ofProject = checkoutAround(cwd)?.project === workspace ? [cwd, workspace] : [workspace];
    const record = ofProject.map((dir) => this.trustFile(dir)).find((file) => file && existsSync(file));
    if (record) copyFileSync(record, this.trustFile(place.cwd) ?? record);
    const { driver, agent } = this.source ?? {};
    const trusted = !agent || (driver?.trusts?.(agent, ofProject[0] ?? workspace) ?? true);
    const isSameAgent =
      tab.record.run ||
      (earlier?.agent === conversation?.agent && JSON.stringify(earlier?.env) === JSON.stringify(conversation?.env));
    const resumable = earlier?.id && isSameAgent ? { ...earlier, argv: conversation?.argv } : undefined;
    const env = { ...place.env, ...driver?.worktreeEnv };
    return services.lifecycle.relocate(tab, { job: taskId, ...place, env, trusted }, resumable);
  }

  async leave(taskId: string): Promise<void> {
    const { visit } = this.tab.record;
    if (visit?.job !== taskId) return;
    const lent = this.trustFile(visit.cwd);
    if (lent && visit.cwd !== this.tab.record.cwd) rmSync(lent, { force: true });
    await this.services.lifecycle.relocate(this.tab, undefined);
  }

  async agentPlace(): Promise<Place> {
    const { observer, record } = this.tab;
    const { agent } = observer.last ?? (await observer.look()) ?? {};
    const own = record.adopted ? process.env : (record.visit ?? record).env;
    const { TMUX_PANE: _, ...env } = agent ? environmentOf({ ...agent.place, env: own }) : own;
    return { cwd: agent?.place.cwd || record.conversation?.cwd || record.cwd, env: env as Record<string, string> };
  }

  async agentProcesses(): Promise<number[]> {
    const { pane } = (await this.tab.observer.look()) ?? {};
    const tree = pane && !pane.dead ? await processTree(pane.pid) : [];
    return ownProcesses(tree, this.source?.driver.helpers).map(({ pid }) => pid);
  }

  async conversation(taskId?: string): Promise<Conversation | undefined> {
    if (taskId && this.tab.record.visit?.job !== taskId) return undefined;
    if (!this.tab.record.conversation?.id) await this.services.lifecycle.conversations.read(this.tab);
    return this.tab.record.conversation;
  }

  /** Escape stops most turns. At a dialog or a limit's timer it would not do, so the agent is restarted instead. */
  async stopTurn(message: Message): Promise<void> {
    const { tab, services } = this;
    const { tmux, queues, lifecycle } = services;
    const activity = async () => (await tab.observer.look())?.agent?.reading.activity;
    if (queues.ledger.lastTyped(tab.id)?.id !== message.id || !tab.live) return;
    if ((await activity()) === 'busy' && !message.attempt?.stalled) {
      tab.scriptedKeysAt = Date.now();
      await pressKeys(tmux, tab.ref, ['Escape'], randomId());
      for (const end = Date.now() + TO_STOP_MS; (await activity()) === 'busy' && Date.now() < end; )
        await pause(POLL_MS);
    }
    queues.ledger.record(message, { type: 'stopped' });
    const hasStopped =
      ((await activity()) ?? 'idle') === 'idle' && !message.attempt?.stalled && !tab.observer.last?.starting;
    if (hasStopped || tab.record.adopted) queues.workerOf(tab).clearLeftover();
    else await lifecycle.restart(tab, randomId(), { resume: 'if possible', keepQueue: true });
  }

  async nextReply(since: number, signal: AbortSignal): ReturnType<Worker['nextReply']> {
    const { tab, services } = this;
    const worker = services.queues.workerOf(tab);
    let sawTurn = false;
    for (let readAt = 0; !signal.aborted; await pause(POLL_MS, signal, tab.changed.on)) {
      const { agent } = tab.observer.last ?? {};
      const typed = services.queues.ledger.lastTyped(tab.id);
      if (tab.status.state === 'busy' && tab.stateSince > since) sawTurn = true;
      if (!agent || tab.status.state !== 'idle' || worker.input.unsettled) continue;
      if (Date.now() - Math.max(tab.stateSince, readAt) < AT_REST_MS) continue;
      readAt = Date.now();
      const source = runningSource(agent);
      if (!source) {
        const isAnswered = typed?.phase.is === 'answered' && typed.queuedAt > since;
        const text = (isAnswered && services.queues.ledger.store.reply(typed.id)) || '';
        if (isAnswered || sawTurn) return { text, source: 'screen' };
        continue;
      }
      await services.lifecycle.conversations.read(tab);
      const id = tab.record.conversation?.id;
      const works = id ? worksOf(await source.driver.read(source.agent, id, since)()) : [];
      const last = works.findLast(({ prompt }) => prompt !== undefined);
      if (last && hasAnswer(last)) return { text: replyOf(last), source: 'transcript' };
    }
    return undefined;
  }

  async lastReply(since: number): ReturnType<Worker['lastReply']> {
    const { agent } = this.tab.observer.last ?? {};
    const source = agent && runningSource(agent);
    const id = source && (await this.conversation())?.id;
    const last =
      source && id ? worksOf(await source.driver.read(source.agent, id, since - CLOCK_SLACK_MS)()).at(-1) : undefined;
    return last && hasAnswer(last) ? { text: last.said ?? '', usedTools: last.usedTools } : undefined;
  }

  setBusy(isBusy: boolean): void {
    this.tab.setDelegating(isBusy, 'job');
  }

  private get source(): ConversationSource | undefined {
    const { record } = this.tab;
    // A run's tab may not have had its agent yet.
    const unstarted = record.harness ? { agent: record.harness, cwd: record.cwd, env: {} } : undefined;
    const known = record.conversation ?? unstarted;
    const conversation = known && { ...known, env: { ...record.run?.home, ...known.env } };
    return storedSource({ ...record, conversation }, this.services.config.readOrLastGood().profiles);
  }

  private trustFile(dir: string): string | undefined {
    const { source } = this;
    return source?.driver.trustFile?.(source.agent, dir);
  }
}
