import { homedir } from 'node:os';
import { describeProblem } from '../config/toml.js';
import { CsError } from '../protocol/errors.js';
import type { Caller, Peer } from '../protocol/frames.js';
import type { Call, Dispatch, Handlers } from '../protocol/handlers.js';
import { type MethodName, methods } from '../protocol/methods/index.js';
import { PROTOCOL, VERSION } from '../protocol/version.js';
import type { Guard } from '../sharing/guard.js';
import { Takeover } from './takeover.js';

type AnyHandler = (params: unknown, call: Call<unknown>) => unknown;

/** What another machine says of panes, tabs and directories is not about this one. A guest is believed in nothing. */
function callerFrom({ guest }: Peer, { user, workspace }: Caller): Caller {
  if (guest) return { cwd: '/', user: guest, everywhere: true };
  return { cwd: homedir(), user, workspace, everywhere: !workspace };
}

/** Checks a request against the table of methods, and hands it to the code behind it. */
export function dispatchTo(handlers: Handlers<typeof methods>, guard: Guard): Dispatch {
  const takeover = new Takeover();
  return async (request, { peer, ...channel }) => {
    if (request.protocol !== PROTOCOL || !Object.hasOwn(methods, request.method)) {
      throw new CsError(
        'failed',
        `the daemon (cs ${VERSION}) does not understand this request; install the same version on both sides`,
      );
    }
    const name = request.method as MethodName;
    const guest = peer?.guest;
    if (guest) guard.checkMethod(name);
    const params = methods[name].params.safeParse(request.params);
    if (!params.success) throw new CsError('usage', describeProblem(params.error));

    const handle = (call: Call<unknown>) => (handlers[name] as AnyHandler)(params.data, call);
    const call = {
      id: request.id,
      resent: request.resent ?? false,
      caller: request.caller,
      canSee: () => true,
      ...channel,
    };
    if (!peer) return handle(call);

    // A guest's ids are kept apart, so that none can pass for a resend of someone else's request.
    const id = guest ? `${guest}-${request.id}` : request.id;
    return takeover.run(id, channel.signal, (signal) => {
      const linked = { ...call, id, signal, caller: callerFrom(peer, request.caller) };
      return guest ? guard.run(name, params.data, { ...linked, guest }, handle) : handle(linked);
    });
  };
}
