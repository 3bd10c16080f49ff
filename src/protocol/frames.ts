import type { Readable, Writable } from 'node:stream';
import { CsError, type WireError } from './errors.js';
import { MAX_FRAME_BYTES } from './limits.js';

/** Where a request comes from, as its sender reports it. */
export interface Caller {
  cwd: string;
  /** The login name. */
  user: string;
  /** From `-C`. */
  workspace?: string;
  /** From `CHAN_WORKSPACE_PATH`. */
  inheritedWorkspace?: string;
  /** From `CHAN_SESSION_ID`. */
  tabId?: string;
  /** From `TMUX_PANE`, when the caller runs on this tmux server. */
  pane?: string;
  /** Names are looked up in every workspace. */
  everywhere?: boolean;
  /** A tab that is not on this machine is looked for on the nodes. */
  anyNode?: boolean;
  /** From `SSH_AUTH_SOCK`, as the daemon's own may be from a login that has ended. */
  sshAgent?: string;
  /** From another machine: `user` is a tab that runs an agent. */
  isAgent?: boolean;
}

export interface Request {
  /** Made by the client and kept when it sends again, so that a change happens once. */
  id: string;
  method: string;
  params: unknown;
  caller: Caller;
  protocol: number;
  builtAt?: number;
  /** The first try may have been carried out. */
  resent?: boolean;
  /** When its caller will have given up, in epoch milliseconds. It is not begun after that. */
  expiresAt?: number;
  /** Carry the request out on this other machine. */
  node?: string;
}

/** Who is at the far end of a link from another machine: a guest, or else the owner. */
export interface Peer {
  guest?: GuestLogin;
}

/** From the forced command. `key` is a fingerprint, so that an old line admits nobody when the name is used again. */
export interface GuestLogin {
  name: string;
  key: string;
}

type ClientFrame =
  | Request
  | { cancel: string }
  /** Written by `cs link` before it lets the other machine speak, and valid only as a connection's first frame. */
  | { peer: Peer }
  /** One event of that request has been passed on. A link is shared, so one slow reader must not stop it. */
  | { passed: string };

export type DaemonFrame =
  | { id: string; result: unknown }
  | { id: string; error: WireError }
  | { id: string; event: unknown }
  /** The link to a node broke with the request on it. The text says what is known, for a client that cannot resend. */
  | { id: string; cut: string };

/** The connection ended with the request unanswered, so it may or may not have been carried out. */
export class Disconnected extends Error {}

/** The link between the daemon and a node has broken. */
export class LinkCut extends Disconnected {}

/** Returns false when the reader is behind. */
export function writeFrame(stream: Writable, frame: ClientFrame | DaemonFrame): boolean {
  const line = `${JSON.stringify(frame)}\n`;
  // The other side would hang up, and the request be sent again without end.
  if (line.length > MAX_FRAME_BYTES / 3 && Buffer.byteLength(line) > MAX_FRAME_BYTES)
    throw new CsError(
      'failed',
      `that is over the limit of ${MAX_FRAME_BYTES >> 20} MiB for one call; ask for less at a time`,
    );
  return stream.write(line);
}

/** Reads one JSON value a line. Anything else destroys the stream, as there is no telling what was meant. */
export function readFrames(stream: Readable, onFrame: (frame: unknown) => void): void {
  let parts: Buffer[] = [];
  let size = 0;
  const refuse = (cause: string) => void stream.destroy(new CsError('usage', cause));

  stream.on('data', (chunk: Buffer) => {
    for (let start = 0; start < chunk.length && !stream.destroyed; ) {
      const newline = chunk.indexOf(10, start);
      const part = chunk.subarray(start, newline < 0 ? chunk.length : newline);
      parts.push(part);
      size += part.length;
      if (size > MAX_FRAME_BYTES) return refuse(`a frame is over the limit of ${MAX_FRAME_BYTES} bytes`);
      if (newline < 0) return;
      const line = Buffer.concat(parts).toString();
      [parts, size, start] = [[], 0, newline + 1];
      let frame: unknown;
      try {
        frame = JSON.parse(line);
      } catch {
        return refuse('a frame is not JSON');
      }
      onFrame(frame);
    }
  });
}
