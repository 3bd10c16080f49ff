import type { TabRecord } from '../../core/tabs/record.js';
import type { Reason } from '../../protocol/reasons.js';
import type { MessageState } from '../../protocol/views.js';
import { type Receipt, reasonOf, stateOf } from '../../work/queue/receipt.js';

const INTERRUPTED_BY_KEY = 130;

/** Whether a message ended badly, other than by a person's cancelling it or closing its tab. */
const isFailure = (state: MessageState, reason: Reason | null | undefined): boolean =>
  ['failed', 'unconfirmed', 'expired', 'dropped'].includes(state) && reason !== 'restart' && reason !== 'close';

export function failedAt(message: Receipt): number | undefined {
  const { phase, queuedAt } = message;
  return 'at' in phase && isFailure(stateOf(message), reasonOf(message)) ? (phase.at ?? queuedAt) : undefined;
}

/** Whether the tab's agent has exited without being asked to. */
export const hasDied = ({ agent, exit, terminatedAt }: TabRecord): boolean =>
  !!agent && !!exit && !terminatedAt && exit.code !== 0 && exit.code !== INTERRUPTED_BY_KEY;
