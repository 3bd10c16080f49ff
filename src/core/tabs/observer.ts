import { constants } from 'node:os';
import { isDeepStrictEqual } from 'node:util';
import type { Report } from '../../agents/activity.js';
import { activityOfState, activityOfTitle } from '../../agents/classify.js';
import { driverOf } from '../../agents/drivers.js';
import { identify, programOf, type RunningAgent } from '../../agents/identify.js';
import type { AgentProcess } from '../../agents/process.js';
import type { Profile } from '../../agents/profile.js';
import { parseRows } from '../../agents/screen.js';
import { readShellLine } from '../../agents/shell-line.js';
import { unprofiledAmong } from '../../agents/unprofiled.js';
import type { Clock } from '../../base/system/clock.js';
import { hasProc } from '../../base/system/process-table.js';
import {
  directoryOf,
  foregroundProcesses,
  isInteractiveShell,
  type ProcessInfo,
  programName,
  wrappedProgram,
} from '../../base/system/processes.js';
import { oneLine } from '../../protocol/text.js';
import type { OutputLog } from '../../terminal/log/output-log.js';
import { OutputSignals } from '../../terminal/log/signals.js';
import { type Capture, capture, isDeathNotice, type Pane, type PaneRef } from '../../terminal/tmux/panes.js';
import type { Tmux } from '../../terminal/tmux/tmux.js';
import { collectExitStatus } from '../../terminal/tmux/windows.js';
import type { ConfigFile } from '../config/config.js';
import { Focus } from './focus.js';
import { isSuspended, readAgent, resumeIfAbandoned } from './keyboard.js';
import { awaitsHistory, LONGEST_START_MS, Readiness } from './readiness.js';
import { isParked, type TabRecord } from './record.js';
import { QUIET_MS, type Snapshot, type Status, stateOf } from './snapshot.js';

export interface SystemServices {
  tmux: Tmux;
  config: ConfigFile;
  clock: Clock;
}

interface Observed {
  readonly record: TabRecord;
  readonly status: Status;
  readonly log: OutputLog;
  readonly clock: Clock;
  readonly ref: PaneRef;
  readonly live: boolean;
  readonly delegating: boolean;
  note(changes: Partial<TabRecord>): void;
  setStatus(changes: Partial<Status>): void;
}

/** Time for a program that prints nothing to set its terminal up. */
const SILENT_START_MS = 400;
/** A line editor that has been waiting this long with no prompt mark has lost its hooks, as after `exec zsh`. */
const UNMARKED_PROMPT_MS = 1000;
const REPORT_POLL_MS = 10;
/** A working agent's output is read no more often than this. */
const OUTPUT_GAP_MS = 4;
const REDRAW_MS = 20;
const SLOW_REDRAW_MS = 500;

/** Looks at one tab, and keeps the tab's status true to what it saw. */
export class Observer {
  signals: OutputSignals;
  /** The newest look that found the pane. */
  last: Snapshot | undefined;
  private readiness: Readiness | undefined;
  private readonly focus = new Focus();
  private previous = { text: undefined as string | undefined, logEnd: 0, changedAt: 0 };
  private underWay: Promise<unknown> = Promise.resolve();
  private next: Promise<Snapshot | undefined> | undefined;

  constructor(
    private readonly tab: Observed,
    private readonly system: SystemServices,
  ) {
    this.signals = new OutputSignals(tab.log, tab.record.logStart);
  }

  /** The profile of the running agent, or else of the tab's command. */
  get profile(): Profile | undefined {
    const { profiles } = this.system.config.readOrLastGood();
    return this.last?.agent?.profile ?? profiles.find(({ name }) => name === this.tab.record.harness);
  }

  /** The end of the tab's screen as one line, for an error message. */
  get lastLines(): string {
    const rows = this.last?.observation.screen.rows.map(({ text }) => text.trim()) ?? [];
    const own = rows.filter((row) => row && !isDeathNotice(row));
    return oneLine(own.slice(-5).join(' ')).slice(-300);
  }

  /** After a relaunch. */
  forget(): void {
    this.signals = new OutputSignals(this.tab.log, this.tab.record.logStart);
    this.last = undefined;
    this.readiness = undefined;
  }

  /** A look that begins after this call; callers in the same instant share it. Undefined when the pane is gone. */
  look(): Promise<Snapshot | undefined> {
    if (this.next) return this.next;
    const next = this.underWay.then(() => {
      this.next = undefined;
      return this.take();
    });
    this.next = next;
    this.underWay = next.catch(() => {});
    return next;
  }

  /** The last look, if it found the tab idle and neither its output nor its programs have changed. It costs no tmux process. */
  async unchanged(): Promise<Snapshot | undefined> {
    const { last, tab } = this;
    const atRest = () =>
      this.last === last && tab.live && tab.status.state === 'idle' && tab.log.extent().end === last?.logEnd;
    if (!last?.pane.piped || !tab.record.logged || !atRest()) return undefined;
    const same = isDeepStrictEqual(await foregroundProcesses(last.pane.pid), last.foreground);
    return same && atRest() ? last : undefined;
  }

  /** Changes the pane while no look is in progress, since a look could mistake the old program for the new. */
  undisturbed<T>(change: () => Promise<T>): Promise<T> {
    const result = this.underWay.then(change);
    this.underWay = result.catch(() => {});
    this.next = undefined;
    return result;
  }

  /** Waits until another look could show something new, or `longestMs` at most. Returns whether it followed the agent's reports. */
  async nextChange(snapshot: Snapshot, longestMs: number, signal?: AbortSignal): Promise<boolean> {
    const { agent } = snapshot;
    const reportsBusy = agent?.reading.activity === 'busy' && agent.reading.reports.some((r) => r.activity === 'busy');
    if (!agent || !reportsBusy)
      return this.tab.clock.pause(longestMs, signal, this.tab.log.grownPast(snapshot.logEnd)).then(() => false);

    // A working agent redraws all the time. Its own reports cost no tmux process, so only they are followed.
    const summary = () => {
      this.signals.update();
      const title = this.signals.announcements.findLast(({ kind }) => kind === 'title')?.value ?? snapshot.pane.title;
      return [activityOfTitle(title, agent.profile), ...this.reportsOf(agent, agent.place).map((r) => r.activity)];
    };
    const seen = new Set(agent.reading.reports.map((report) => report.activity));
    const unchanged = () => {
      const now = summary().filter((activity) => activity !== undefined);
      return now.includes('busy') && now.every((activity) => seen.has(activity));
    };
    const end = this.tab.clock.wall() + longestMs;
    // A driver's report is in a file of the agent's. The others arrive in the log.
    const polled = !!driverOf(agent.profile)?.report;
    for (let read = snapshot.logEnd; ; read = this.signals.offset) {
      await this.tab.clock.pause(polled ? REPORT_POLL_MS : OUTPUT_GAP_MS, signal);
      if (!polled) await this.tab.clock.pause(end - this.tab.clock.wall(), signal, this.tab.log.grownPast(read));
      if (this.tab.clock.wall() >= end || signal?.aborted || !unchanged()) return true;
    }
  }

  private async take(): Promise<Snapshot | undefined> {
    const { tab } = this;
    const snapshot = await this.seeWhole();
    if (!snapshot) return undefined;
    const { at } = snapshot;
    this.last = snapshot;
    if (snapshot.pane.dead && !tab.record.exit) tab.note({ exit: { code: exitCodeOf(snapshot.pane), at } });
    if (!snapshot.pane.dead && tab.record.exit) tab.note({ exit: undefined });
    tab.setStatus({
      state: stateOf(snapshot, tab.delegating),
      agent: snapshot.agent?.profile.name ?? snapshot.unprofiled ?? null,
      cwd: snapshot.pane.cwd || tab.status.cwd,
    });
    return snapshot;
  }

  /** A frame that is half drawn, or drawn out of focus, has no composer, and can pass for a dialog. */
  private async seeWhole(): Promise<Snapshot | undefined> {
    const { tab, focus } = this;
    const first = await this.see();
    if (!first?.agent) return first;
    const lostComposer = this.last?.agent?.reading.composer && !first.agent.reading.composer;
    if (!focus.isDue(first) && !lostComposer) return first;
    await this.tab.clock.pause(REDRAW_MS);
    const second = await this.see();
    if (!second || !focus.isDue(second) || !(await focus.give(this.system.tmux, tab.ref, second))) return second;
    await this.tab.clock.pause(SLOW_REDRAW_MS, undefined, tab.log.grownPast(second.logEnd));
    await this.tab.clock.pause(REDRAW_MS);
    return this.see();
  }

  private async see(): Promise<Snapshot | undefined> {
    const { tab } = this;
    if (!tab.live) return undefined;
    const [at, tick] = [tab.clock.wall(), tab.clock.now()];
    // The log first: the screen then shows at least as much, and whatever comes later wakes the next look.
    this.signals.update();
    const captured = await this.capture();
    if (captured) return this.interpret(captured, at, tick);
    if (tab.live) tab.note({ gone: { at, lost: false } });
    return undefined;
  }

  private async capture(): Promise<Capture | undefined> {
    const { tmux } = this.system;
    const captured = await capture(tmux, this.tab.ref);
    if (!captured?.pane.dead) return captured;
    if (!this.tab.record.exit && exitCodeOf(captured.pane) === null) await collectExitStatus(tmux);
    // tmux's banner has pushed the first row, which may be the only one, off the screen.
    return capture(tmux, this.tab.ref, ['-e', '-S', '-1']);
  }

  /** tmux reports the directory of the outermost process. Without /proc, asking is slow, so it is asked once for each program. */
  private async directoryIn(foreground: ProcessInfo[]): Promise<string | undefined> {
    const program = wrappedProgram(foreground);
    if (!program) return undefined;
    const isKnown = !hasProc && isDeepStrictEqual(program, wrappedProgram(this.last?.foreground ?? []));
    return isKnown ? this.last?.pane.cwd : directoryOf(program.pid);
  }

  private async interpret({ pane: shown, text, keyAt }: Capture, at: number, tick: number): Promise<Snapshot> {
    const { record } = this.tab;
    const foreground = shown.dead ? [] : await foregroundProcesses(shown.pid);
    const pane = { ...shown, cwd: (await this.directoryIn(foreground)) ?? shown.cwd };
    const screen = { rows: parseRows(text), cursor: { x: pane.cursorX, y: pane.cursorY, visible: pane.cursorVisible } };
    const observation = {
      screen,
      title: pane.title,
      reports: [] as Report[],
      quietMs: this.quietMs(text, pane),
      takesPastes: record.adopted ? undefined : this.signals.bracketedPaste,
    };
    const snapshot: Snapshot = {
      at,
      tick,
      pane,
      keyAt,
      foreground,
      observation,
      logEnd: this.signals.offset,
      starting: false,
      mark: this.signals.mark,
    };
    const hasDrawn = screen.rows.some((row) => row.text);

    const agent = identify(foreground, this.system.config.readOrLastGood().profiles);
    if (agent) {
      const place = {
        pids: agent.pids,
        program: programOf(agent.process.argv),
        cwd: pane.cwd,
        env: record.adopted ? process.env : record.env,
      };
      const readiness = this.readinessOf(agent);
      observation.reports = this.reportsOf(agent, place);
      snapshot.agent = { ...agent, place, reading: await readAgent(agent, place, foreground, observation) };
      snapshot.starting =
        readiness.update(snapshot.agent.reading, agent.profile, record, hasDrawn, this.tab.clock.wall()) ||
        awaitsHistory(record, snapshot);
      const { pid, group } = agent.process;
      if (record.agent?.pid !== pid || record.agent.ready !== readiness.ready)
        this.tab.note({ agent: { pid, group, ready: readiness.ready } });
      resumeIfAbandoned(snapshot, this.signals.bracketedPaste, this.tab.clock);
      return snapshot;
    }

    snapshot.unprofiled = unprofiledAmong(foreground);
    if (snapshot.unprofiled) return snapshot;

    // A shell's jobs get groups of their own. What shares its group is its helper, such as a prompt's.
    const shell = foreground.slice(0, 1).find(isInteractiveShell);
    // A nested shell has no hooks, and the outer one's marks say nothing about it.
    const hooked = shell && shell.pid === pane.pid && programName(shell) === record.hookedShell && pane.piped;
    const unmarkedPrompt = this.signals.bracketedPaste && observation.quietMs >= UNMARKED_PROMPT_MS;
    if (shell) {
      snapshot.suspended = await isSuspended(record);
      if (!hooked || (snapshot.mark?.phase !== 'prompt' && unmarkedPrompt)) snapshot.mark = undefined;
      const atPrompt = !snapshot.mark || snapshot.mark.phase === 'prompt';
      const [name, { mark, logEnd }] = [programName(shell), snapshot];
      const evidence = mark ? { mark, logEnd } : this.signals.promptHints(name);
      snapshot.shell = { name, line: atPrompt ? readShellLine(screen, pane.width, evidence) : undefined };
    }
    const prompted = this.signals.mark?.prompt || this.signals.barePrompt !== undefined;
    if (record.adopted || record.agent || pane.dead || prompted || isParked(record)) return snapshot;

    const age = at - record.launchedAt;
    const inRcFile =
      record.hookedShell && this.signals.mark?.phase !== 'prompt' && !unmarkedPrompt && (hooked || !shell);
    if (inRcFile || record.harness) snapshot.starting = age < LONGEST_START_MS;
    else if (record.command && !shell) snapshot.starting = !hasDrawn && age < SILENT_START_MS;
    else snapshot.starting = !hasDrawn && age < LONGEST_START_MS;
    return snapshot;
  }

  /** A dead log sink looks like quiet, so a screen that changes with nothing logged counts as output too. */
  private quietMs(text: string, pane: Pane): number {
    const { previous, signals } = this;
    const now = this.tab.clock.wall();
    const logged = this.tab.record.logged && pane.piped;
    const unexplained =
      previous.text === undefined ? !logged : text !== previous.text && signals.offset === previous.logEnd;
    // A change since an old snapshot cannot be dated, so it counts only when there is no log.
    const telling = !logged || now - (this.last?.at ?? 0) < 4 * QUIET_MS;
    this.previous = { text, logEnd: signals.offset, changedAt: unexplained && telling ? now : previous.changedAt };
    return Math.max(0, now - Math.max(signals.visibleAt, this.previous.changedAt));
  }

  private readinessOf({ process: { pid } }: RunningAgent): Readiness {
    if (this.readiness?.pid === pid) return this.readiness;
    const { agent, adopted } = this.tab.record;
    // What an earlier agent announced says nothing about this one.
    if (this.readiness) this.signals.state = undefined;
    this.readiness = new Readiness(
      pid,
      agent?.pid === pid && agent.ready,
      adopted && !this.last,
      this.tab.clock.wall(),
    );
    return this.readiness;
  }

  private reportsOf({ profile }: RunningAgent, place: AgentProcess): Report[] {
    const { state } = this.signals;
    const announced =
      state && this.last?.pane.piped !== false
        ? { source: 'OSC 7501 state', activity: activityOfState(state) }
        : undefined;
    return [driverOf(profile)?.report?.(place), announced].filter((report) => report !== undefined);
  }
}

function exitCodeOf({ exitStatus, exitSignal }: Pane): number | null {
  if (exitStatus !== undefined) return exitStatus;
  const signal = Number(exitSignal) || constants.signals[`SIG${exitSignal.toUpperCase()}` as NodeJS.Signals];
  return signal ? 128 + signal : null;
}
