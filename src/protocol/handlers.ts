import type { Caller, Peer, Request } from './frames.js';
import type { Event, MethodName, Params, Result } from './methods/index.js';

/** One request, as the code that carries it out sees it. */
export interface Call<Progress = never> {
  /** The same when the client sends again, even to a new daemon. */
  id: string;
  resent: boolean;
  caller: Caller;
  /** Set from the connection, never from the request. */
  guest?: string;
  /** To a guest, a tab that is not shared does not exist. Whatever lists or names tabs asks this first. */
  canSee(tabId: string): boolean;
  /** Aborted when the caller cancels or goes away. */
  signal: AbortSignal;
  /** Aborted when the connection ends, which may be long after this call. */
  connection: AbortSignal;
  /** Resolves once the caller is ready for more. */
  emit(event: Progress): Promise<void>;
}

type Handler<M extends MethodName> = (params: Params<M>, call: Call<Event<M>>) => Result<M> | Promise<Result<M>>;

/** `Handlers<typeof someMethods>` is the code behind one table of methods. */
export type Handlers<Table> = { [M in keyof Table & MethodName]: Handler<M> };

/** The connection's side of one request. */
interface Channel extends Pick<Call<unknown>, 'signal' | 'connection' | 'emit'> {
  /** Set when the connection is a link from another machine. */
  peer?: Peer;
}

export type Dispatch = (request: Request, channel: Channel) => Promise<unknown>;
