export interface Ending {
  /** Where the output stops. */
  offset: number;
  /** After the marker. */
  next: number;
  code: number;
}

/** Finds the two markers that templates/shell/exec.* write around a command's output, however the log is cut. */
export class MarkerScanner {
  /** The offset of the output's first byte. */
  start: number | undefined;
  ending: Ending | undefined;
  private readonly pattern: RegExp;
  private readonly longest: number;
  private carried = '';

  constructor(
    nonce: string,
    /** Everything before this has been taken in. */
    public offset: number,
  ) {
    this.pattern = new RegExp(`\x1b\\]7770;(?:S;${nonce}|E;${nonce};(\\d{1,3}))\x07`, 'g');
    this.longest = `\x1b]7770;E;${nonce};255\x07`.length;
  }

  /** `at` is past `offset` when some of the log is no longer kept. */
  take(bytes: Buffer, at: number): void {
    if (at > this.offset) {
      this.carried = '';
      this.start ??= this.offset;
    }
    const text = this.carried + bytes.toString('latin1');
    const base = at - this.carried.length;
    for (const { 0: marker, 1: code, index } of text.matchAll(this.pattern)) {
      const [offset, next] = [base + index, base + index + marker.length];
      this.start ??= code === undefined ? next : offset;
      if (code !== undefined) this.ending ??= { offset, next, code: Number(code) };
    }
    this.carried = text.slice(-this.longest);
    this.offset = at + bytes.length;
  }
}
