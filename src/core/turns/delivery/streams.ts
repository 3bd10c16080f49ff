import { IDLE_LEASE_MS, type InputLease } from './lease.js';

export interface Chunk {
  stream: string;
  seq: number;
  bytes: Buffer;
  done(error?: unknown): void;
}

export class Streams {
  private readonly chunks = new Set<Chunk>();

  constructor(private readonly lease: InputLease) {}

  /** Oldest first. */
  get waiting(): Chunk[] {
    return [...this.chunks];
  }

  add(chunk: Chunk): void {
    this.chunks.add(chunk);
    if (this.lease.holder === chunk.stream) this.lease.take(chunk.stream);
  }

  written(chunk: Chunk): void {
    if (this.chunks.delete(chunk)) this.lease.take(chunk.stream, IDLE_LEASE_MS);
    chunk.done();
  }

  end(error: unknown, stream?: string): void {
    for (const chunk of this.chunks)
      if ((stream ?? chunk.stream) === chunk.stream && this.chunks.delete(chunk)) chunk.done(error);
    this.lease.release(stream);
  }
}
