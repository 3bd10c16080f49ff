import { homedir } from 'node:os';
import { KeyedMutex } from '../base/system/async.js';
import { stoppable } from '../base/system/stoppable.js';
import { describeProblem } from '../base/toml.js';
import type { Router } from '../features/nodes/router.js';
import type { Guard } from '../features/sharing/guard.js';
import { CsError } from '../protocol/errors.js';
import type { Caller, Peer } from '../protocol/frames.js';
import type { Call, Dispatch, Handlers } from '../protocol/handlers.js';
import { type MethodName, methods } from '../protocol/methods/index.js';
import { PROTOCOL, VERSION } from '../protocol/version.js';

/**
 * A link can die unnoticed at this end, so a resend may arrive while the first try still runs.
 * The first is then cancelled, and the resend starts once it has ended.
 */
class Resends {
  private readonly mutex = new KeyedMutex();
  private readonly newest = new Map<string, AbortController>();

  async run(key: string, outer: Call<unknown>, task: (call: Call<unknown>) => Promise<unknown>): Promise<unknown> {
    const { call, stop } = stoppable(outer);
    this.newest.get(key)?.abort(new CsError('interrupted', 'the caller went away'));
    this.newest.set(key, stop);
    try {
      return await this.mutex.run(key, () => task(call));
    } finally {
      if (this.newest.get(key) === stop) this.newest.delete(key);
    }
  }
}

type AnyHandler = (params: unknown, call: Call<unknown>) => unknown;

/** Another machine's panes, tabs and directories mean nothing here, and a guest cannot choose a name or a workspace. */
function callerFrom({ guest }: Peer, { user, workspace, isAgent }: Caller): Caller {
  if (guest) return { cwd: '/', user: guest.name, isAgent, everywhere: true };
  return { cwd: homedir(), user, isAgent, workspace, everywhere: !workspace };
}

/** Checks a request against the table of methods, and hands it to a node, to the guard or to the code behind it. */
export function dispatchTo(
  handlers: Handlers<typeof methods>,
  { router, guard }: { router: Router; guard: Guard },
): Dispatch {
  const resends = new Resends();
  return async (request, { peer, ...channel }) => {
    if (request.protocol > PROTOCOL || !Object.hasOwn(methods, request.method)) {
      throw new CsError(
        'failed',
        `the daemon is cs ${VERSION}, which does not know this request; upgrade the older side`,
      );
    }
    const method = request.method as MethodName;
    if (peer?.guest) guard.admit(peer.guest, method);
    const parsed = methods[method].params.safeParse(request.params);
    if (!parsed.success) throw new CsError('usage', describeProblem(parsed.error));

    const params = parsed.data;
    const handle = async (call: Call<unknown>) => (handlers[method] as AnyHandler)(params, call);
    const { id, resent = false, caller, node } = request;
    const call = { id, resent, caller, canSee: () => true, ...channel };
    if (!peer) return router.route({ method, params, node }, call, handle);
    if (node !== undefined) throw new CsError('forbidden', 'a link ends at this machine; add the other one as a node');

    const { guest } = peer;
    return resends.run(`${guest?.name ?? ''} ${id}`, { ...call, caller: callerFrom(peer, caller) }, (linked) =>
      guest ? guard.run(guest, { method, params }, linked, handle) : handle(linked),
    );
  };
}
