import type { Routing } from '../../protocol/methods/define.js';
import { type MethodName, methods, type Params } from '../../protocol/methods/index.js';

/** A method with its checked parameters. Testing `method` narrows `params`. */
export type Asked = { [M in MethodName]: { method: M; params: Params<M> } }[MethodName];

export const routingOf = ({ method, params }: Asked): Routing => methods[method].routing?.(params as never) ?? {};
