import { Writable } from 'node:stream';
import { type Instance, render } from 'ink';
import type { ReactElement } from 'react';
import { KeyedMutex } from '../../../base/system/async.js';
import type { Viewport } from './editor/state.js';
import { type Input, KeyParser } from './keys.js';

/** The alternate screen, no cursor, no wrapping at the edge, and bracketed paste. */
const ENTER = '\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h';
const LEAVE = '\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l';
/** How long an ESC waits for the rest of a sequence. */
const ESCAPE_MS = 30;
/** These end the process with no `exit` event. */
const FATAL_SIGNALS = ['SIGTERM', 'SIGINT', 'SIGHUP'] as const;

export interface Screen {
  view(size: Viewport): ReactElement;
  /** What arrived together. Later input waits until a returned promise settles. */
  handle(inputs: Input[]): void | Promise<void>;
}

/** The whole terminal, given to one screen until `close`. */
export class FullScreen {
  private readonly parser = new KeyParser();
  private readonly mutex = new KeyedMutex();
  private screen: Screen | undefined;
  private ink: Instance | undefined;
  private painted: string[] = [];
  private drawing: NodeJS.Immediate | undefined;
  private escapeTimer: NodeJS.Timeout | undefined;

  get size(): Viewport {
    return { columns: process.stdout.columns || 80, rows: process.stdout.rows || 24 };
  }

  show(screen: Screen): void {
    this.screen = screen;
    this.painted = [];
    process.stdin.setRawMode(true).setEncoding('utf8').on('data', this.read).resume();
    process.stdout.on('resize', this.repaint).write(ENTER);
    process.on('exit', this.close);
    for (const signal of FATAL_SIGNALS) process.on(signal, this.closeAndDie);
    this.redraw();
  }

  readonly close = (): void => {
    if (!this.screen) return;
    this.screen = undefined;
    clearTimeout(this.escapeTimer);
    this.ink?.unmount();
    this.ink = undefined;
    process.off('exit', this.close);
    for (const signal of FATAL_SIGNALS) process.off(signal, this.closeAndDie);
    process.stdout.off('resize', this.repaint).write(LEAVE);
    process.stdin.off('data', this.read).pause().setRawMode(false);
  };

  /** Runs `task` when no input is being handled, then draws. */
  betweenInputs(task: () => unknown): void {
    void this.mutex.run('', async () => task()).then(this.redraw);
  }

  /** Resolves once the input so far has been handled. */
  idle(): Promise<void> {
    return this.mutex.run('', async () => {});
  }

  /** Lends the terminal to another program. */
  async suspend<T>(task: () => Promise<T>): Promise<T> {
    const { screen } = this;
    this.close();
    return task().finally(() => screen && this.show(screen));
  }

  /** Schedules one redraw, however often it is called. */
  readonly redraw = (): void => {
    this.drawing ??= setImmediate(() => {
      this.drawing = undefined;
      const element = this.screen?.view(this.size);
      if (element && this.ink) this.ink.rerender(element);
      else if (element) this.ink = render(element, { stdout: this.frames(), debug: true, patchConsole: false });
    });
  };

  private readonly closeAndDie = (signal: NodeJS.Signals): void => {
    try {
      this.close();
    } finally {
      // After a hang-up there may be no terminal to restore.
      process.kill(process.pid, signal);
    }
  };

  private readonly repaint = (): void => {
    this.painted = [];
    this.redraw();
  };

  /** Ink clears the terminal for each frame that fills it, which flickers. With `debug` it hands frames over whole. */
  private frames(): NodeJS.WriteStream {
    const write = (frame: string, _: unknown, done: () => void) => {
      if (frame && this.screen) this.paint(frame.split('\n'));
      done();
    };
    const stream = new Writable({ decodeStrings: false, write });
    return Object.defineProperty(stream, 'columns', { get: () => this.size.columns }) as NodeJS.WriteStream;
  }

  private paint(frame: string[]): void {
    const rows = Array.from({ length: this.size.rows }, (_, row) => frame[row] ?? '');
    const changes = rows.map((text, row) => (text === this.painted[row] ? '' : `\x1b[${row + 1}H\x1b[2K${text}`));
    this.painted = rows;
    process.stdout.write(changes.join(''));
  }

  private readonly read = (chunk: string): void => {
    clearTimeout(this.escapeTimer);
    this.dispatch(this.parser.feed(chunk));
    if (!this.parser.undecided) return;
    // After a stall, timers run before the input that arrived meanwhile is read.
    const timer = setTimeout(
      () => setImmediate(() => this.escapeTimer === timer && this.dispatch(this.parser.flush())),
      ESCAPE_MS,
    );
    this.escapeTimer = timer;
  };

  private dispatch(inputs: Input[]): void {
    if (inputs.length > 0) this.betweenInputs(() => this.screen?.handle(inputs));
  }
}
