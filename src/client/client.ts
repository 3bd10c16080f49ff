import { pause } from '../base/system/async.js';
import { CsError, isCsError } from '../protocol/errors.js';
import { type Caller, Disconnected, LinkCut, type Request } from '../protocol/frames.js';
import type { Event, Input, MethodName, Result } from '../protocol/methods/index.js';
import { tmuxSocket } from '../protocol/paths.js';
import { randomId } from '../protocol/text.js';
import { BUILT_AT, PROTOCOL } from '../protocol/version.js';
import { currentCaller } from './caller.js';
import { type CallOptions, Connection } from './connection.js';
import { dial } from './dial.js';

export interface ClientOptions {
  tmuxSocket?: string;
  workspace?: string;
  /** Replaces what would be read from this process. */
  caller?: Partial<Caller>;
  node?: string;
  /** For each request, as it is made. */
  expiresAt?(): Request['expiresAt'];
}

export interface Options<M extends MethodName> extends CallOptions<Event<M>> {
  node?: string;
  /** For a request that would be harmful twice and that the daemon cannot recognise, such as a chunk of a stream. */
  once?: boolean;
}

/** A request that keeps losing its daemon may be what kills it. */
const MOST_QUICK_LOSSES = 20;
const QUICK_MS = 1000;

/** Calls the daemon, starting it when there is none and sending again, under the same id, when it dies or a link breaks. */
export class Client {
  readonly tmuxSocket: string;
  readonly caller: Caller;
  private connection: Promise<Connection> | undefined;
  private isClosed = false;

  constructor(private readonly options: ClientOptions = {}) {
    this.tmuxSocket = options.tmuxSocket ?? tmuxSocket();
    this.caller = { ...currentCaller(this.tmuxSocket, options.workspace), ...options.caller };
  }

  /** `params` may be a function, so that a resend can go on from where the events stopped. */
  async call<M extends MethodName>(
    method: M,
    params: Input<M> | (() => Input<M>),
    options: Options<M> = {},
  ): Promise<Result<M>> {
    const node = options.node ?? this.options.node;
    const envelope = { id: randomId(16), method, caller: this.caller, protocol: PROTOCOL, builtAt: BUILT_AT, node };
    const expiresAt = this.options.expiresAt?.();
    for (let resent = false, quickLosses = 0; ; ) {
      const connection = await this.connect();
      const began = Date.now();
      try {
        const request = { ...envelope, resent, expiresAt, params: typeof params === 'function' ? params() : params };
        return (await connection.request(request, options)) as Result<M>;
      } catch (error) {
        if (isCsError(error, 'restarting')) {
          await pause(50);
          continue;
        }
        if (!(error instanceof Disconnected)) throw error;
        resent = true;
        quickLosses = Date.now() - began < QUICK_MS ? quickLosses + 1 : 0;
        if (options.once || quickLosses > MOST_QUICK_LOSSES || this.isClosed) {
          if (error instanceof LinkCut) throw new CsError('link-lost', error.message);
          throw new CsError(
            'failed',
            'the daemon ended before it answered, so the outcome is unknown; check the tab, then try again',
          );
        }
      }
    }
  }

  /** Later calls fail: a connection that one of them made would keep the process from ending. */
  close(): void {
    this.isClosed = true;
    this.connection?.then((connection) => connection.close()).catch(() => {});
  }

  private async connect(): Promise<Connection> {
    const current = this.connection;
    const connection = await current?.catch(() => undefined);
    if (this.isClosed) throw new CsError('failed', 'the connection to the daemon is closed, so nothing was sent');
    if (connection?.open) return connection;
    if (!this.connection || this.connection === current)
      this.connection = dial(this.tmuxSocket).then((socket) => new Connection(socket));
    return this.connection;
  }
}
