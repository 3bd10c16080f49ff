import type { MethodName, Params } from '../../protocol/methods/index.js';

/** A method with its checked parameters. Testing `method` narrows `params`. */
export type Asked = { [M in MethodName]: { method: M; params: Params<M> } }[MethodName];
