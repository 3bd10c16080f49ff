import { describeProblem } from '../config/toml.js';
import { CsError } from '../protocol/errors.js';
import type { Call, Handlers } from '../protocol/handlers.js';
import { type MethodName, methods } from '../protocol/methods/index.js';
import { PROTOCOL, VERSION } from '../protocol/version.js';
import type { Dispatch } from './session.js';

type AnyHandler = (params: unknown, call: Call<unknown>) => unknown;

/** Checks a request against the table of methods, and hands it to the code behind it. */
export function dispatchTo(handlers: Handlers<typeof methods>): Dispatch {
  return async (request, channel) => {
    if (request.protocol !== PROTOCOL || !Object.hasOwn(methods, request.method)) {
      throw new CsError(
        'failed',
        `the daemon (cs ${VERSION}) does not understand this request; install the same version on both sides`,
      );
    }
    const name = request.method as MethodName;
    const params = methods[name].params.safeParse(request.params);
    if (!params.success) throw new CsError('usage', describeProblem(params.error));
    const call = {
      id: request.id,
      resent: request.resent ?? false,
      caller: request.caller,
      canSee: () => true,
      ...channel,
    };
    return (handlers[name] as AnyHandler)(params.data, call);
  };
}
