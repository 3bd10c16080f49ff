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

/** What the log shows of the prompt of a shell that writes no marks, as after `exec zsh`. */
export interface PromptHints {
  lastMarked?: string;
  /** From hooks that cannot say when a command runs. */
  barePrompt?: string;
  /** What zsh had drawn when it turned bracketed paste on, which it does after its prompt. */
  editorLine?: string;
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
  barePrompt: string | undefined;
  state: string | undefined;
  announcements: Announcement[] = [];
  private unfinished = '';
  private bareStart = 0;
  private editingAt: number | undefined;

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

  promptHints(shell: string): PromptHints {
    const editingAt = shell === 'zsh' && this.bracketedPaste ? this.editingAt : undefined;
    return {
      lastMarked: this.mark?.prompt,
      barePrompt: shell === 'bash' ? this.barePrompt : undefined,
      editorLine: editingAt === undefined ? undefined : this.lineBefore(editingAt),
    };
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
      if (this.bracketedPaste) this.editingAt = offset;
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
    if (value === 'A;cs=0') this.bareStart = end;
    if (value === 'B;cs=0') this.barePrompt = this.lineBefore(offset, this.bareStart);
    // Other shell integrations write OSC 133 too, at places of their own choosing.
    if (!value.endsWith(';cs=1')) return;
    const previous = this.mark;
    // Fish writes the prompt's last escapes again when it redraws the line.
    if (value.startsWith('B') && previous?.phase !== 'drawing') return;
    if (value.startsWith('B')) {
      this.mark = { phase: 'prompt', offset: end, prompt: this.lineBefore(offset, previous?.offset), pasted: false };
      this.state = undefined;
    } else {
      const phase = value.startsWith('C') ? 'running' : 'drawing';
      this.mark = { phase, offset: end, prompt: previous?.prompt ?? '', pasted: false };
    }
  }

  private lineBefore(offset: number, earliest = 0): string {
    const from = Math.max(earliest, offset - LONGEST_SEQUENCE);
    return lastLineOf(this.log.read(from, offset - from).bytes.toString('latin1'));
  }

  private announce(announcement: Announcement): void {
    this.announcements = [...this.announcements.slice(1 - KEPT_ANNOUNCEMENTS), announcement];
  }
}
