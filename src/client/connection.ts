import type { Duplex, Readable, Writable } from 'node:stream';
import { fromWireError } from '../protocol/errors.js';
import { type DaemonFrame, Disconnected, LinkCut, type Request, readFrames, writeFrame } from '../protocol/frames.js';

export interface CallOptions<Progress> {
  /** Cancels the call, which then rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Nothing more is read from the connection until a returned promise settles. */
  onEvent?(event: Progress): unknown;
}

interface Pending extends CallOptions<unknown> {
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** Requests and their answers over one socket, or a pair of pipes. */
export class Connection {
  private readonly pending = new Map<string, Pending>();

  constructor(
    private readonly stream: Readable,
    private readonly output: Writable = stream as Duplex,
  ) {
    readFrames(stream, (raw) => {
      const frame = raw as DaemonFrame;
      const call = this.pending.get(frame?.id);
      try {
        if (call) this.receive(frame, call);
      } catch (error) {
        call?.reject(error);
      }
    });
    stream.on('error', () => {});
    stream.on('close', () => {
      for (const { reject } of this.pending.values()) reject(new Disconnected());
    });
  }

  get open(): boolean {
    return !this.stream.destroyed;
  }

  async request(request: Request, { signal, onEvent }: CallOptions<never> = {}): Promise<unknown> {
    signal?.throwIfAborted();
    if (!this.open) throw new Disconnected();
    const cancel = () => {
      writeFrame(this.output, { cancel: request.id });
      this.pending.get(request.id)?.reject(signal?.reason);
    };
    signal?.addEventListener('abort', cancel);
    try {
      return await new Promise((resolve, reject) => {
        this.pending.set(request.id, { resolve, reject, onEvent });
        writeFrame(this.output, request);
      });
    } finally {
      this.pending.delete(request.id);
      signal?.removeEventListener('abort', cancel);
    }
  }

  close(): void {
    this.stream.destroy();
  }

  private receive(frame: DaemonFrame, call: Pending): void {
    if ('error' in frame) call.reject(fromWireError(frame.error));
    else if ('result' in frame) call.resolve(frame.result);
    else if ('cut' in frame) call.reject(new LinkCut(frame.cut));
    else {
      const handled = call.onEvent?.(frame.event);
      if (!(handled instanceof Promise)) return;
      this.stream.pause();
      handled.catch(call.reject).finally(() => this.stream.resume());
    }
  }
}
