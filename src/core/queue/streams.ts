/** A stream that has sent nothing for this long lets waiting messages go first. */
const IDLE_MS = 2000;

export interface Chunk {
  stream: string;
  seq: number;
  /** Holds the bytes until they are pasted. */
  file: string;
  bytes: Buffer;
  done(error?: unknown): void;
}

/** The chunks that wait for one tab, and the stream that has the tab to itself. */
export class Streams {
  private readonly chunks = new Set<Chunk>();
  private owner: { stream: string; until: number } | undefined;

  get waiting(): boolean {
    return this.chunks.size > 0;
  }

  has(chunk: Chunk): boolean {
    return this.chunks.has(chunk);
  }

  add(chunk: Chunk): void {
    this.chunks.add(chunk);
    if (this.owner?.stream === chunk.stream && this.reservedForMs() > 0) this.owner.until = Number.POSITIVE_INFINITY;
  }

  /** How much longer other writes must keep out. */
  reservedForMs(): number {
    return Math.max(0, (this.owner?.until ?? 0) - Date.now());
  }

  /** The owner's next chunk, else the oldest. */
  next(): Chunk | undefined {
    return [...this.chunks].find(({ stream }) => this.reservedForMs() === 0 || stream === this.owner?.stream);
  }

  written(chunk: Chunk): void {
    if (this.chunks.delete(chunk)) this.owner = { stream: chunk.stream, until: Date.now() + IDLE_MS };
    chunk.done();
  }

  /** Ends one stream, or all of them. */
  end(error: unknown, stream?: string): void {
    for (const chunk of this.chunks)
      if ((stream ?? chunk.stream) === chunk.stream && this.chunks.delete(chunk)) chunk.done(error);
    if ((stream ?? this.owner?.stream) === this.owner?.stream) this.owner = undefined;
  }
}
