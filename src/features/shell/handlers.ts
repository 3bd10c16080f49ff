import { pause, startTimer } from '../../base/system/async.js';
import { foregroundProcesses, signalProcess } from '../../base/system/processes.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import { selectTab } from '../../core/tabs/select.js';
import { CsError } from '../../protocol/errors.js';
import type { Call, Handlers } from '../../protocol/handlers.js';
import { MAX_READ_BYTES } from '../../protocol/limits.js';
import type { ExecProgress, ExecResult, execMethods } from '../../protocol/methods/exec.js';
import { readTail, readText, type Span } from '../../terminal/log/plain-text.js';
import { pressKeys } from '../../terminal/tmux/input.js';
import type { Tmux } from '../../terminal/tmux/tmux.js';
import type { Waits } from '../../work/queue/waits.js';
import type { Exec } from './exec.js';
import type { Execs } from './execs.js';

interface Services {
  registry: TabRegistry;
  waits: Waits;
  tmux: Tmux;
  execs: Execs;
}

/** How long a command gets to end after Ctrl-C, and again after SIGKILL. */
const STOP_MS = 2000;
/** However short a command's timeout, a new shell gets this long to start. */
const LEAST_START_MS = 10_000;

/** What had become of an exec when the wait ended. */
interface Outcome {
  output: Span;
  ending: Exec['record']['ending'];
}

function resultOf(exec: Exec, { output, ending }: Outcome, streamedTo?: number): ExecResult {
  const read =
    streamedTo === undefined
      ? readTail(output, MAX_READ_BYTES)
      : { ...readText(output, streamedTo, MAX_READ_BYTES), whole: true };
  const text = streamedTo === undefined ? read.text + read.pending : '';
  return {
    exec: exec.record.id,
    tabId: exec.tab.id,
    status: ending ? 'completed' : 'timed_out',
    exitCode: ending?.code ?? null,
    output: exec.ownText(text),
    truncated: !read.whole,
    startByte: output.start,
    nextByte: ending?.next ?? read.nextByte,
    pending: read.pending,
  };
}

/** Tells the caller that an exec has begun and, with `stream`, sends its output as it comes. */
class Streamer {
  private announced = false;

  constructor(
    private readonly exec: Exec,
    private readonly call: Call<ExecProgress>,
    private readonly stream: boolean,
    public cursor?: number,
  ) {}

  async send(output: Span): Promise<void> {
    const exec = this.exec.record.id;
    const from = this.cursor ?? output.start;
    if (!this.announced)
      await this.call.emit({ exec, text: '', nextByte: from, truncated: false, pending: '', missed: 0 });
    this.announced = true;
    for (let more = this.stream; more && !this.call.signal.aborted; ) {
      const read = readText(output, this.cursor ?? from, MAX_READ_BYTES);
      if (read.text || read.missed) await this.call.emit({ ...read, text: this.exec.ownText(read.text), exec });
      [this.cursor, more] = [read.nextByte, read.truncated];
      // Other callers, and the scan for the end, get their turn during a flood.
      if (more) await new Promise(setImmediate);
    }
  }
}

function untilEnded(exec: Exec, ms: number): Promise<void> {
  const subscribe = (wake: () => void) => exec.progressed.on(() => exec.record.ending && wake());
  return pause(exec.record.ending ? 0 : ms, undefined, subscribe);
}

export function execHandlers({ registry, waits, tmux, execs }: Services): Handlers<typeof execMethods> {
  async function finish(
    exec: Exec,
    { deadline, maxHoldMs, streamer }: { deadline: number; maxHoldMs?: number; streamer?: Streamer },
    call: Pick<Call, 'caller' | 'signal'>,
  ): Promise<ExecResult> {
    let result: ExecResult | undefined;
    await waits.until({
      call,
      maxHoldMs,
      async pending() {
        const [{ output, tab }, { ending }, late] = [exec, exec.record, Date.now() >= deadline];
        if (output) await streamer?.send(output);
        if (ending && !output)
          throw new CsError(
            'not-run',
            `nothing was run in "${tab.name}", as ${ending.lost ?? 'its shell ended'}; look at its screen`,
          );
        if (ending?.lost)
          throw new CsError(
            'failed',
            `the command in "${tab.name}" gave no exit code, as ${ending.lost}; check what it did before running it again`,
          );
        if (output && (ending || late)) result = resultOf(exec, { output, ending }, streamer?.cursor);
        return result ? [] : [tab];
      },
      wakeOn(wake) {
        const stop = exec.progressed.on(wake);
        // A timer may fire a millisecond before the clock agrees.
        const timer = startTimer(Math.max(0, deadline - Date.now()) + 2, wake);
        return () => [stop(), clearTimeout(timer)];
      },
    });
    return result as ExecResult;
  }

  return {
    async 'shell.exec'({ name, command, stream = false, fromByte, timeoutMs = Infinity, ...limits }, call) {
      const { maxHoldMs, answerWithinMs = Infinity } = limits;
      const latest = Date.now() + answerWithinMs;
      const tab = selectTab(registry, call, name);
      const exec = await execs.start(tab, command, Math.max(timeoutMs, LEAST_START_MS), call);
      const streamer = new Streamer(exec, call, stream, stream ? fromByte : undefined);
      return finish(exec, { deadline: Math.min(exec.record.typedAt + timeoutMs, latest), maxHoldMs, streamer }, call);
    },

    'shell.wait': ({ name, exec, timeoutMs = Infinity, maxHoldMs }, call) =>
      finish(execs.find(selectTab(registry, call, name), exec), { deadline: Date.now() + timeoutMs, maxHoldMs }, call),

    async 'shell.interrupt'({ name, exec: id }, call) {
      const exec = execs.find(selectTab(registry, call, name), id);
      const { pid } = exec.record.shell;
      exec.scan();
      if (!exec.record.ending) await pressKeys(tmux, exec.tab.ref, ['C-c'], call.id);
      await untilEnded(exec, STOP_MS);
      const [job] = exec.record.ending ? [] : await foregroundProcesses(pid);
      if (job && job.pid !== pid) signalProcess(-job.group, 'SIGKILL');
      await untilEnded(exec, STOP_MS);
      return { ended: exec.record.ending !== undefined };
    },
  };
}
