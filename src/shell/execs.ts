import { randomBytes } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { NO_LOG } from '../log/handlers.js';
import { CsError } from '../protocol/errors.js';
import type { Call } from '../protocol/handlers.js';
import type { Queues } from '../queue/queues.js';
import { RecordFolder } from '../store/folder.js';
import { pause, Turnstile } from '../system/async.js';
import { inBackground } from '../system/diagnostics.js';
import { makePrivateDir } from '../system/files.js';
import { LONGEST_START_MS } from '../tabs/readiness.js';
import type { TabRegistry } from '../tabs/registry.js';
import { callerTab } from '../tabs/select.js';
import type { Sight } from '../tabs/sight.js';
import type { Tab } from '../tabs/tab.js';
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
  private readonly requests = new Turnstile();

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
        const sight = await tab.observer.look();
        call.signal.throwIfAborted();
        if (!sight) throw notRun(tab, 'its pane is gone; open another tab');
        const obstacle = this.obstacle(tab, sight);
        const exec = obstacle ? undefined : await this.begin(tab, sight, command, call);
        if (exec) return exec;

        const { why, patience } = obstacle ?? { why: 'its pane keeps changing; try again', patience: 'prompt' };
        if (patience === 'start' && Date.now() - began > patienceMs) throw notRun(tab, why);
        if (Date.now() - began >= PATIENCE_MS[patience] && !(patience === 'moment' && this.justEnded(tab, sight)))
          throw notRun(tab, why);
        await pause(RELOOK_MS, call.signal, tab.log.grownPast(sight.logEnd));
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

  /** A shell without hooks gives no sign that it is on its way from an exec to a prompt, but its state can. */
  private justEnded(tab: Tab, { foreground, logEnd }: Sight): boolean {
    const last = this.of(tab).at(-1);
    if (!last?.record.ending || foreground[0]?.pid !== last.record.shell.pid) return false;
    const preparing = foreground.length > 1 || logEnd <= last.record.ending.next;
    return preparing && Date.now() - last.endedAt < PATIENCE_MS.prompt;
  }

  private obstacle(tab: Tab, sight: Sight): Obstacle | undefined {
    if (!tab.record.logged) return { why: `it ${NO_LOG}`, patience: 'none' };
    const last = this.of(tab).at(-1);
    if (last && !last.record.ending && !sight.pane.dead)
      return { why: 'it is busy with another exec; wait for that, or interrupt it with C-c', patience: 'moment' };
    const inPane = obstacleAt(sight, tab, last?.record.ending?.next);
    if (inPane) return inPane;
    const { desk, streams } = this.queues.courierOf(tab);
    if (this.queues.ledger.waiting(tab.id).length > 0 || streams.waiting || streams.reservedForMs() > 0)
      return { why: 'it is busy with queued messages; wait for them, or cancel them', patience: 'moment' };
    // The prompt on the screen may be the one that was typed at.
    const { ending } = last?.record ?? {};
    const stale = ending && sight.logEnd < ending.next;
    if (desk.watching || sight.at < desk.typedAt || stale)
      return { why: 'it is busy with what was last typed; try again', patience: 'prompt' };
    return undefined;
  }

  /** Returns undefined, having typed nothing, when the pane is no longer as it was seen. */
  private async begin(tab: Tab, sight: Sight, command: string, call: Request): Promise<Exec | undefined> {
    const [dialect, shell] = [DIALECTS[sight.shell?.name ?? ''], sight.foreground[0]];
    if (!dialect || !shell) return undefined;
    const nonce = randomBytes(6).toString('hex');
    const script = join(this.scripts, nonce);
    const from = call.guest ?? callerTab(this.registry, call)?.name ?? call.caller.user;
    makePrivateDir(this.scripts);
    writeFileSync(script, scriptOf(dialect, { command, from, nonce, notes: this.notesOf(tab) }), { mode: 0o600 });
    const announcesJob = sight.shell?.name === 'zsh' && command.trimEnd().endsWith('&');
    const record = {
      id: call.id,
      tabId: tab.id,
      nonce,
      script,
      shell,
      announcesJob,
      typedAt: Date.now(),
      from: sight.logEnd,
    };
    this.folder.save(record);

    const exec = new Exec(record, tab, this.folder);
    const typed = this.type(exec, sight, dialect);
    this.track(exec);
    if (await typed) return exec;
    exec.conclude(null, 'the pane changed');
    this.forget(exec);
    return undefined;
  }

  /** A daemon may have died between storing an exec and typing it. The pane's stamp keeps it from being typed twice. */
  private async resume(exec: Exec): Promise<Exec> {
    const sight = exec.started || exec.record.ending ? undefined : await exec.tab.observer.look();
    const dialect = DIALECTS[sight?.shell?.name ?? ''];
    exec.scan();
    if (sight && dialect && !exec.started && !exec.record.ending && !obstacleAt(sight, exec.tab))
      await this.type(exec, sight, dialect);
    return exec;
  }

  /** The queue is kept out until the shell has taken the line; from then on, writes reach whatever asks for input. */
  private type(exec: Exec, sight: Sight, dialect: Dialect): Promise<boolean> {
    const { nonce, script } = exec.record;
    const courier = this.queues.courierOf(exec.tab);
    const unmarked = exec.tab.record.hookedShell && !sight.mark && sight.foreground[0]?.pid === sight.pane.pid;
    const turn = { stream: nonce, seq: 0, file: script, bytes: Buffer.alloc(0), done() {} };
    courier.streams.add(turn);
    courier.streams.written(turn);
    const stop = exec.progressed.on(() => {
      if (!exec.started && !exec.record.ending) return;
      stop();
      if (exec.output) courier.desk.lastWrite = { logOffset: exec.output.start, atPrompt: false };
      // The shell ran a line from a prompt with no mark, so the next exec need not wait for one.
      if (exec.output && unmarked) exec.tab.note({ hookedShell: undefined });
      courier.streams.end(undefined, nonce);
      courier.kick();
    });
    return courier.desk.type(sight, lineThatSources(dialect, script), { option: '@cs-pasted', value: nonce });
  }

  private track(exec: Exec): void {
    this.byId.set(exec.record.id, exec);
    for (const old of this.of(exec.tab).slice(0, -KEPT_EXECS)) this.forget(old);
    if (!exec.record.ending) inBackground(`following exec ${exec.record.id}`, exec.follow());
  }

  private forget({ record }: Exec): void {
    this.byId.delete(record.id);
    this.folder.remove(record.id);
  }
}
