import { startTimer } from '../../base/system/async.js';
import { type CallOptions, Connection } from '../../client/connection.js';
import { isCsError } from '../../protocol/errors.js';
import { Disconnected, type Request, writeFrame } from '../../protocol/frames.js';
import type { Event, Input, MethodName, Result } from '../../protocol/methods/index.js';
import { oneLine, randomId } from '../../protocol/text.js';
import { PROTOCOL, VERSION } from '../../protocol/version.js';
import { diagnose, installRemedy, silent, Unreachable } from './diagnosis.js';
import { findGreeting } from './greeting.js';
import { linkCommand } from './remote-command.js';
import { Ssh, type Target, type Timing } from './ssh.js';

/** The node may have to start its daemon. */
const HELLO_PATIENCE_MS = 35_000;
const KEPT_BANNER = 200;

/** One ssh, from its start to its end, with a node's daemon at the far side. */
export class Wire {
  version = '';
  guest: string | null = null;
  readonly ssh: Ssh;
  private connection: Connection | undefined;

  constructor(
    private readonly target: Target,
    agent: string | undefined,
    private readonly timing: Timing,
  ) {
    this.ssh = new Ssh(target, linkCommand(target.command), agent, timing);
  }

  get open(): boolean {
    return this.connection?.open ?? false;
  }

  /** Resolves once the daemon has answered. Rejects with `Unreachable`, leaving no ssh behind. */
  async establish(): Promise<void> {
    const { target, ssh } = this;
    try {
      const { protocol, version } = await this.within(this.timing.loginMs, this.greeting());
      if (protocol !== PROTOCOL) {
        const versions = `it runs cs ${version} (protocol ${protocol}) and this is ${VERSION} (protocol ${PROTOCOL})`;
        throw new Unreachable(target.name, `${versions}; upgrade the older, or run ${installRemedy(target)}`, true);
      }
      this.connection = new Connection(ssh.child.stdout, ssh.child.stdin);
      const hello = await this.within(HELLO_PATIENCE_MS, this.call('nodes.hello', {}));
      this.version = version;
      this.guest = hello.guest && oneLine(hello.guest);
      ssh.child.stdout.on('close', () => ssh.stop());
    } catch (error) {
      // With its input closed, ssh exits by itself and prints the cause.
      ssh.child.stdin.end();
      const ending = error instanceof Disconnected && (await this.within(2000, ssh.ended).catch(() => undefined));
      ssh.stop();
      if (error instanceof Unreachable) throw error;
      if (isCsError(error)) throw new Unreachable(target.name, error.message);
      throw diagnose(target, ending || (await ssh.ended));
    }
  }

  /** Each event is acknowledged once `onEvent` is done with it, and holds up no other request meanwhile. */
  async request(request: Request, { signal, onEvent }: CallOptions<unknown> = {}): Promise<unknown> {
    if (!this.connection) throw new Disconnected();
    const acknowledge = () => writeFrame(this.ssh.child.stdin, { passed: request.id });
    const passOn = (event: unknown) => void Promise.resolve(onEvent?.(event)).then(acknowledge, acknowledge);
    return this.connection.request(request, { signal, onEvent: passOn });
  }

  /** A request of this daemon's own. */
  call<M extends MethodName>(method: M, params: Input<M>, options?: CallOptions<Event<M>>): Promise<Result<M>> {
    const caller = { cwd: '/', user: 'cs' };
    const request = { id: randomId(16), method, params, caller, protocol: PROTOCOL };
    return this.request(request, options as CallOptions<unknown>) as Promise<Result<M>>;
  }

  private greeting(): Promise<{ protocol: number; version: string }> {
    const { stdout } = this.ssh.child;
    return new Promise((resolve, reject) => {
      let output = '';
      const read = (chunk: Buffer) => {
        output = output.slice(-KEPT_BANNER) + chunk.toString('latin1');
        const found = findGreeting(output);
        if (!found) return;
        stdout.off('data', read);
        resolve(found);
      };
      stdout.on('data', read).on('close', () => reject(new Disconnected()));
    });
  }

  private within<T>(ms: number, work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const timer = startTimer(ms, () => reject(silent(this.target, ms)));
      work.then(resolve, reject).finally(() => clearTimeout(timer));
    });
  }
}
