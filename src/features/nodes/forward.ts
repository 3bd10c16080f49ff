import { CsError, isCsError, withSuffix } from '../../protocol/errors.js';
import { Disconnected, LinkCut } from '../../protocol/frames.js';
import type { Call } from '../../protocol/handlers.js';
import { oneLine } from '../../protocol/text.js';
import { PROTOCOL } from '../../protocol/version.js';
import { type Asked, routingOf } from './asked.js';
import { labelled } from './labels.js';
import { type Link, PATIENCE_MS } from './link.js';
import { describeUnknownOutcome } from './unknown-outcome.js';
import type { Wire } from './wire.js';

/** `exec` gets its own error kind, since exit 1 would look like the command's exit code. */
const refusal = ({ method }: Asked, { kind, problem, remedy }: CsError) =>
  new CsError(method === 'shell.exec' ? 'not-run' : kind, problem, remedy);

/** A command under way waits for the link. A new one tries once, and so fails before anything is sent. */
async function wireFor(link: Link, asked: Asked, { resent, signal }: Call<unknown>): Promise<Wire> {
  if (link.wire) return link.wire;
  if (!resent && !(routingOf(asked).continuesCommand && link.mayRecover))
    return link.connect().catch((error) => Promise.reject(isCsError(error) ? refusal(asked, error) : error));
  const wire = await link.recover(signal);
  if (wire) return wire;
  const lost = `the link to node "${link.name}" broke and was not back within ${PATIENCE_MS / 1000} s`;
  throw new CsError(
    'link-lost',
    `${lost}: ${describeUnknownOutcome(asked, link.name)}. Last try: ${link.problem ?? 'no answer'}`,
  );
}

/** Has a node carry out a request. After a break the client sends it again, from where its events stopped. */
export async function forward(link: Link, asked: Asked, call: Call<unknown>): Promise<unknown> {
  const { id, resent, caller, signal } = call;
  const { name } = link;
  const wire = await wireFor(link, asked, call);
  // Before it is sent, as a preset's variables may be secret.
  if (wire.guest && asked.method === 'tabs.new')
    throw new CsError('forbidden', `you are a guest on "${name}", where only its owner launches; ask them for a tab`);

  const params = { ...asked.params, callerEnv: undefined };
  const request = { id, resent, caller, method: asked.method, params, protocol: PROTOCOL };
  let mayHaveBegun = resent;
  const onEvent = (event: unknown) => {
    mayHaveBegun = true;
    return call.emit(labelled(event, name));
  };
  try {
    return labelled(await wire.request(request, { signal, onEvent }), name);
  } catch (error) {
    if (error instanceof Disconnected)
      throw new LinkCut(`the link to node "${name}" broke: ${describeUnknownOutcome(asked, name)}`);
    if (!isCsError(error) || signal.aborted) throw error;
    const placed = withSuffix(new CsError(error.kind, oneLine(error.problem), error.remedy), `(on node "${name}")`);
    throw error.kind === 'forbidden' && !mayHaveBegun ? refusal(asked, placed) : placed;
  }
}
