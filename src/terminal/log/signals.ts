import stripAnsi from 'strip-ansi';
import type { OutputLog } from './output-log.js';

/** What a shell's prompt hooks (templates/shell) last said. */
export interface PromptMark {
  phase: 'drawing' | 'prompt' | 'running';
  offset: number;
  /** The last line of the prompt, as text. */
  prompt: string;
  /** The line editor has highlighted a paste since the prompt. */
  pasted: boolean;
}

/** A title, or a state announced with OSC 7501. */
export interface Announcement {
  kind: 'title' | 'state';
  value: string;
  offset: number;
}

/** A flood is skimmed: only this much of the newest output is read at each look. */
const WINDOW_BYTES = 128 * 1024;
const LONGEST_SEQUENCE = 4096;
const KEPT_ANNOUNCEMENTS = 8;

const SEQUENCE = /\x1b\](0|2|133|7501);([^\x07\x1b]*)(?:\x07|\x1b\\)|\x1b\[(\?2004[hl]|7m)/g;
const UNFINISHED = /\x1b(\][^\x07\x1b]*\x1b?|\[[0-?]*)?$/;

const decode = (latin1: string) => Buffer.from(latin1, 'latin1').toString();

function lastLineOf(prompt: string): string {
  const lines = stripAnsi(decode(prompt).replace(/\x1b\(B/g, '')).split(/[\r\n]/);
  return (lines.at(-1) ?? '').replace(/\p{Cc}/gu, '');
}

/** Follows what programs say about themselves in a tab's output. */
export class OutputSignals {
  /** Everything before this offset has been taken in. */
  offset: number;
  visibleAt = 0;
  bracketedPaste = false;
  mark: PromptMark | undefined;
  state: string | undefined;
  announcements: Announcement[] = [];
  private unfinished = '';

  constructor(
    private readonly log: OutputLog,
    from: number,
  ) {
    this.offset = from;
  }

  update(): void {
    const { end, writtenAt } = this.log.extent();
    if (end <= this.offset) return;
    const from = Math.max(this.offset, end - WINDOW_BYTES);
    const { start, bytes } = this.log.read(from, end - from);
    if (start > this.offset) this.skip();

    // Latin-1 keeps one character for each byte, so positions are offsets.
    const all = this.unfinished + bytes.toString('latin1');
    const base = start - this.unfinished.length;
    this.unfinished = all.slice(-LONGEST_SEQUENCE).match(UNFINISHED)?.[0] ?? '';
    const text = all.slice(0, all.length - this.unfinished.length);
    this.offset = start + bytes.length;

    if (/[^\x00-\x09\x0b-\x20]/.test(stripAnsi(text.slice(-LONGEST_SEQUENCE)))) this.visibleAt = writtenAt;
    for (const match of text.matchAll(SEQUENCE)) this.take(match, base + match.index);
  }

  private skip(): void {
    this.unfinished = '';
    this.state = undefined;
    if (this.mark) this.mark = { ...this.mark, phase: 'running' };
  }

  private take([sequence, code, value = '', mode]: RegExpExecArray, offset: number): void {
    if (mode === '7m') {
      if (this.mark?.phase === 'prompt') this.mark.pasted = true;
    } else if (mode) {
      this.bracketedPaste = mode.endsWith('h');
    } else if (code === '133') {
      this.takeMark(value, offset, offset + sequence.length);
    } else if (code === '7501') {
      this.state = value.match(/(?:^|:)state=(\w+)/)?.[1] ?? this.state;
      if (this.state) this.announce({ kind: 'state', value: this.state, offset });
    } else {
      this.announce({ kind: 'title', value: decode(value), offset });
    }
  }

  private takeMark(value: string, offset: number, end: number): void {
    // Other shell integrations write OSC 133 too, at places of their own choosing.
    if (!value.endsWith(';cs=1')) return;
    const previous = this.mark;
    // Fish writes the prompt's last escapes again when it redraws the line.
    if (value.startsWith('B') && previous?.phase !== 'drawing') return;
    if (value.startsWith('B')) {
      const from = Math.max(previous?.offset ?? 0, offset - LONGEST_SEQUENCE);
      const drawn = this.log.read(from, offset - from).bytes.toString('latin1');
      this.mark = { phase: 'prompt', offset: end, prompt: lastLineOf(drawn), pasted: false };
      this.state = undefined;
    } else {
      const phase = value.startsWith('C') ? 'running' : 'drawing';
      this.mark = { phase, offset: end, prompt: previous?.prompt ?? '', pasted: false };
    }
  }

  private announce(announcement: Announcement): void {
    this.announcements = [...this.announcements.slice(1 - KEPT_ANNOUNCEMENTS), announcement];
  }
}
