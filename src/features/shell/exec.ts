import { rmSync } from 'node:fs';
import * as z from 'zod';
import type { RecordFolder } from '../../base/store/folder.js';
import { anyOf, pause, Topic } from '../../base/system/async.js';
import { report } from '../../base/system/diagnostics.js';
import { signalProcess } from '../../base/system/processes.js';
import type { Tab } from '../../core/tabs/tab.js';
import { readTail, type Span } from '../../terminal/log/plain-text.js';
import { DRAIN_MS } from '../log/handlers.js';
import { MarkerScanner } from './markers.js';
import { showsInterruption, showsNewShell } from './prompt.js';

export const execRecord = z.object({
  /** The request's, so that a resend finds it. */
  id: z.string(),
  tabId: z.string(),
  nonce: z.string().regex(/^\w+$/),
  script: z.string(),
  shell: z.object({ pid: z.number(), argv: z.array(z.string()) }),
  /** Zsh will announce a background job, in the midst of the output. */
  announcesJob: z.boolean(),
  typedAt: z.number(),
  /** The log's end before it was typed. */
  from: z.number(),
  /** Set with `ending`. */
  start: z.number().optional(),
  /** `lost` says why there is no code. */
  ending: z
    .object({ offset: z.number(), next: z.number(), code: z.number().nullable(), lost: z.string().optional() })
    .optional(),
});

export type ExecRecord = z.infer<typeof execRecord>;

const INTERRUPTED = 130;
const SCAN_BYTES = 1024 * 1024;
/** A flood is read in large pieces, which costs the program less than waking for each write. */
const floodPauseMs = (followedMs: number) => Math.min(4 + followedMs / 20, 25);
const FLOOD_BYTES = 2048;
const CHECK_MS = 1000;
/** A line that has not run by now went to something that only looked like a prompt. */
const LONGEST_PICKUP_MS = 15_000;

/** One command in a tab's shell, followed through the tab's log from its typing to its end. */
export class Exec {
  /** There is more output, or an end. */
  readonly progressed = new Topic();
  endedAt = 0;
  private readonly scanner: MarkerScanner;

  constructor(
    public record: ExecRecord,
    readonly tab: Tab,
    private readonly folder: RecordFolder<ExecRecord>,
  ) {
    this.scanner = new MarkerScanner(record.nonce, record.from);
  }

  get started(): boolean {
    return this.output !== undefined;
  }

  /** The command's output so far. */
  get output(): Span | undefined {
    const { ending } = this.record;
    const start = ending ? this.record.start : this.scanner.start;
    if (start === undefined) return undefined;
    return { log: this.tab.log, start, end: ending?.offset ?? this.scanner.offset, final: ending !== undefined };
  }

  /** Some of the output, less what the shell and the terminal put there. */
  ownText(text: string): string {
    const own = this.record.announcesJob ? text.replace(/\[\d+\]( \d+)+\n/, '') : text;
    return this.record.ending?.code === INTERRUPTED ? own.replace(/\^C\n*$/, '') : own;
  }

  /** Takes in what the log holds now, and returns how many bytes that was. */
  scan(): number {
    const { scanner, tab } = this;
    const [before, { end }] = [scanner.offset, tab.log.extent()];
    while (scanner.offset < end && !this.record.ending) {
      const { start, bytes } = tab.log.read(scanner.offset, Math.min(SCAN_BYTES, end - scanner.offset));
      if (bytes.length === 0) break;
      scanner.take(bytes, start);
      if (scanner.ending) this.end(scanner.ending);
    }
    if (scanner.offset > before) this.progressed.emit();
    return scanner.offset - before;
  }

  /** Ends it where the log stands, unless it turns out to have ended by itself. */
  conclude(code: number | null, lost?: string): void {
    this.scan();
    this.end({ offset: this.scanner.offset, next: this.scanner.offset, code, lost });
  }

  async follow(): Promise<void> {
    const { tab } = this;
    const since = Date.now();
    for (let checkedAt = since; ; ) {
      const flooding = this.scan() > FLOOD_BYTES;
      if (!this.record.ending && (Date.now() - checkedAt >= CHECK_MS || tab.record.exit || !tab.live)) {
        await this.checkShell(since);
        checkedAt = Date.now();
      }
      if (this.record.ending) return;
      await pause(
        flooding ? floodPauseMs(Date.now() - since) : CHECK_MS,
        undefined,
        flooding ? undefined : anyOf(tab.log.grownPast(this.scanner.offset), tab.changed.on),
      );
    }
  }

  /** Detects the endings that leave no marker in the log. */
  private async checkShell(followedSince: number): Promise<void> {
    const { tab, record } = this;
    if (tab.record.launchedAt > record.typedAt) return this.conclude(null, 'the tab was restarted');
    if (!tab.live || tab.record.exit || !signalProcess(record.shell.pid, 0)) {
      await pause(DRAIN_MS);
      await tab.observer.look().catch(() => {});
      const code = tab.record.exit?.code ?? null;
      return this.conclude(code, code === null ? 'its shell ended' : undefined);
    }
    if (!this.started && Date.now() - followedSince > LONGEST_PICKUP_MS)
      return this.conclude(null, 'the shell did not run the line that was typed');
    const { last } = tab.observer;
    const settled = last && last.logEnd === this.scanner.offset && Date.now() - last.at >= CHECK_MS;
    if (!settled || !this.started) return;
    if (showsInterruption(last)) this.endAtPrompt(INTERRUPTED);
    else if (showsNewShell(last, tab, record.shell)) this.endAtPrompt(0);
  }

  /** The unfinished last line is the prompt, not output. */
  private endAtPrompt(code: number): void {
    const { output, scanner } = this;
    if (output) this.end({ offset: readTail(output, 1).nextByte, next: scanner.offset, code });
  }

  private end(ending: ExecRecord['ending']): void {
    if (this.record.ending) return;
    this.record = { ...this.record, start: this.scanner.start, ending };
    this.endedAt = Date.now();
    this.progressed.emit();
    try {
      rmSync(this.record.script, { force: true });
      if (!this.tab.closed.aborted) this.folder.revise(this.record);
    } catch (error) {
      // The next daemon finds the marker in the log again.
      report(`cannot store exec ${this.record.id}`, error);
    }
  }
}
