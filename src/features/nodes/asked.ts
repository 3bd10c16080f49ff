import type { Routing } from '../../protocol/methods/define.js';
import { type MethodName, methods, type Params } from '../../protocol/methods/index.js';

/** A method with its checked parameters. Testing `method` narrows `params`. */
export type Asked = { [M in MethodName]: { method: M; params: Params<M> } }[MethodName];

export function routingOf({ method, params }: Asked): Routing {
  const routing = methods[method].routing?.(params as never) ?? {};
  return 'selector' in params && params.selector.others ? { ...routing, newerFlag: 'several tabs at once' } : routing;
}
