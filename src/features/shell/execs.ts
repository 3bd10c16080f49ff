import { randomBytes } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { RecordFolder } from '../../base/store/folder.js';
import { KeyedMutex, pause } from '../../base/system/async.js';
import { inBackground } from '../../base/system/diagnostics.js';
import { makePrivateDir } from '../../base/system/files.js';
import { LONGEST_START_MS } from '../../core/tabs/readiness.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import { callerTab } from '../../core/tabs/select.js';
import type { Snapshot } from '../../core/tabs/snapshot.js';
import type { Tab } from '../../core/tabs/tab.js';
import { IDLE_LEASE_MS } from '../../core/turns/delivery/lease.js';
import type { Queues } from '../../core/turns/queues.js';
import { CsError } from '../../protocol/errors.js';
import type { Call } from '../../protocol/handlers.js';
import { NO_LOG } from '../log/handlers.js';
import { Exec, type ExecRecord, execRecord } from './exec.js';
import { type Obstacle, obstacleAt } from './prompt.js';
import { DIALECTS, type Dialect, lineThatSources, scriptOf } from './script.js';

type Request = Omit<Call, 'emit'>;

/** For each tab: what `wait` and a resend can still find. */
const KEPT_EXECS = 50;
const PATIENCE_MS = { none: 0, moment: 400, hooks: 3000, prompt: 10_000, start: LONGEST_START_MS };
const RELOOK_MS = 50;

const notRun = (tab: Tab, why: string) => new CsError('not-run', `nothing was run in "${tab.name}", as ${why}`);

/** Starts commands in tabs' shells, one at a time in each, and remembers them across the daemon's death. */
export class Execs {
  private readonly byId = new Map<string, Exec>();
  private readonly folder: RecordFolder<ExecRecord>;
  private readonly scripts: string;
  private readonly requests = new KeyedMutex();

  constructor(
    private readonly registry: TabRegistry,
    private readonly queues: Queues,
    dirs: { state: string; runtime: string },
  ) {
    this.folder = new RecordFolder(dirs.state, 'execs', execRecord);
    this.scripts = join(dirs.runtime, 'exec');
    for (const record of this.folder.loadAll().sort((a, b) => a.typedAt - b.typedAt)) {
      const tab = registry.get(record.tabId);
      if (tab) this.track(new Exec(record, tab, this.folder));
      else this.folder.remove(record.id);
    }
    registry.restarting.on((tab) => this.abandon(tab, 'the tab was restarted'));
    registry.removed.on(({ tab }) => {
      this.abandon(tab, 'the tab was closed');
      for (const exec of this.of(tab)) this.forget(exec);
      rmSync(this.notesOf(tab), { force: true });
    });
  }

  find(tab: Tab, id: string): Exec {
    const exec = this.byId.get(id);
    if (exec?.tab === tab) return exec;
    throw new CsError(
      'failed',
      `"${tab.name}" has no exec ${id}; only its last ${KEPT_EXECS} are kept, so read its log`,
    );
  }

  abandon(tab: Tab, why: string): void {
    this.of(tab).at(-1)?.conclude(null, why);
  }

  /** Types the command once for each request, waiting at most `patienceMs` for a shell that is starting. */
  start(tab: Tab, command: string, patienceMs: number, call: Request): Promise<Exec> {
    return this.requests.run(call.id, async () => {
      const known = this.byId.get(call.id);
      if (known) return this.resume(known);
      for (let began = Date.now(), looks = 0; ; looks++) {
        const snapshot = await tab.observer.look();
        call.signal.throwIfAborted();
        if (!snapshot) throw notRun(tab, 'its pane is gone; open another tab');
        const obstacle = this.obstacle(tab, snapshot);
        const exec = obstacle ? undefined : await this.begin(tab, snapshot, command, call);
        if (exec) return exec;

        const { why, patience } = obstacle ?? { why: 'its pane keeps changing; try again', patience: 'prompt' };
        if (patience === 'start' && Date.now() - began > patienceMs) throw notRun(tab, why);
        if (Date.now() - began >= PATIENCE_MS[patience] && !(patience === 'moment' && this.justEnded(tab, snapshot)))
          throw notRun(tab, why);
        await pause(RELOOK_MS, call.signal, tab.log.grownPast(snapshot.logEnd));
        if (looks > 3) await pause(RELOOK_MS, call.signal);
      }
    });
  }

  private of(tab: Tab): Exec[] {
    return [...this.byId.values()].filter((exec) => exec.tab === tab);
  }

  private notesOf(tab: Tab): string {
    return join(this.scripts, `${tab.id}.notes`);
  }

  /** Whether a shell without hooks is between an exec's end and its next prompt, judged by its processes and log. */
  private justEnded(tab: Tab, { foreground, logEnd }: Snapshot): boolean {
    const last = this.of(tab).at(-1);
    if (!last?.record.ending || foreground[0]?.pid !== last.record.shell.pid) return false;
    const preparing = foreground.length > 1 || logEnd <= last.record.ending.next;
    return preparing && Date.now() - last.endedAt < PATIENCE_MS.prompt;
  }

  private obstacle(tab: Tab, snapshot: Snapshot): Obstacle | undefined {
    if (!tab.record.logged) return { why: `it ${NO_LOG}`, patience: 'none' };
    const last = this.of(tab).at(-1);
    if (last && !last.record.ending && !snapshot.pane.dead)
      return { why: 'it is busy with another exec; wait for that, or interrupt it with C-c', patience: 'moment' };
    const inPane = obstacleAt(snapshot, tab, last?.record.ending?.next);
    if (inPane) return inPane;
    const { input, streams, lease } = this.queues.workerOf(tab);
    if (this.queues.ledger.queued(tab.id).length > 0 || streams.waiting.length > 0 || lease.holder)
      return { why: 'it is busy with queued messages; wait for them, or cancel them', patience: 'moment' };
    // The prompt on the screen may be the old one, from before the last exec.
    const { ending } = last?.record ?? {};
    const stale = ending && snapshot.logEnd < ending.next;
    if (input.unsettled || snapshot.tick < input.typedAt || stale)
      return { why: 'it is busy with what was last typed; try again', patience: 'prompt' };
    return undefined;
  }

  /** Returns undefined, having typed nothing, when the pane is no longer as it was seen. */
  private async begin(tab: Tab, snapshot: Snapshot, command: string, call: Request): Promise<Exec | undefined> {
    const [dialect, shell] = [DIALECTS[snapshot.shell?.name ?? ''], snapshot.foreground[0]];
    if (!dialect || !shell) return undefined;
    const nonce = randomBytes(6).toString('hex');
    const script = join(this.scripts, nonce);
    const from = call.guest ?? callerTab(this.registry, call)?.name ?? call.caller.user;
    makePrivateDir(this.scripts);
    const fields = { command, from, nonce, notes: this.notesOf(tab), argv: shell.argv };
    writeFileSync(script, scriptOf(dialect, fields), { mode: 0o600 });
    const announcesJob = snapshot.shell?.name === 'zsh' && command.trimEnd().endsWith('&');
    const record = {
      id: call.id,
      tabId: tab.id,
      nonce,
      script,
      shell,
      announcesJob,
      typedAt: Date.now(),
      from: snapshot.logEnd,
    };
    this.folder.save(record);

    const exec = new Exec(record, tab, this.folder);
    const typed = this.type(exec, snapshot, dialect);
    this.track(exec);
    if (await typed) return exec;
    exec.conclude(null, 'the pane changed');
    this.forget(exec);
    return undefined;
  }

  /** A daemon may have died between storing an exec and typing it. The pane's stamp keeps it from being typed twice. */
  private async resume(exec: Exec): Promise<Exec> {
    const snapshot = exec.started || exec.record.ending ? undefined : await exec.tab.observer.look();
    const dialect = DIALECTS[snapshot?.shell?.name ?? ''];
    exec.scan();
    if (snapshot && dialect && !exec.started && !exec.record.ending && !obstacleAt(snapshot, exec.tab))
      await this.type(exec, snapshot, dialect);
    return exec;
  }

  /** The queue is kept out until the shell has taken the line; from then on, writes reach whatever asks for input. */
  private async type(exec: Exec, snapshot: Snapshot, dialect: Dialect): Promise<boolean> {
    const { nonce, script } = exec.record;
    const worker = this.queues.workerOf(exec.tab);
    const unmarked = exec.tab.record.hookedShell && !snapshot.mark && snapshot.foreground[0]?.pid === snapshot.pane.pid;
    if (!worker.lease.take(nonce, IDLE_LEASE_MS)) return false;
    const stop = exec.progressed.on(() => {
      if (!exec.started && !exec.record.ending) return;
      stop();
      if (exec.output) worker.input.lastWrite = { logOffset: exec.output.start, atPrompt: false };
      // The shell ran a line from a prompt with no mark, so the next exec need not wait for one.
      if (exec.output && unmarked) exec.tab.note({ hookedShell: undefined });
      worker.lease.release(nonce);
      worker.kick();
    });
    return worker.input.type(snapshot, lineThatSources(dialect, script), { option: '@cs-pasted', value: nonce });
  }

  private track(exec: Exec): void {
    this.byId.set(exec.record.id, exec);
    inBackground(`following exec ${exec.record.id}`, this.follow(exec));
  }

  private async follow(exec: Exec): Promise<void> {
    // Lets the tmux process that types the line start first, so that this work runs beside it.
    await new Promise(setImmediate);
    for (const old of this.of(exec.tab).slice(0, -KEPT_EXECS)) this.forget(old);
    if (!exec.record.ending) await exec.follow();
  }

  private forget({ record }: Exec): void {
    this.byId.delete(record.id);
    this.folder.remove(record.id);
  }
}
