import type { Message } from '../../core/queue/message.js';

/** When it came to nothing. Undefined if it did not, or if a person ended it by cancelling it or by ending its tab. */
export function failedAt({ phase, queuedAt }: Message): number | undefined {
  if (phase.is !== 'failed' && phase.is !== 'unconfirmed' && phase.is !== 'expired' && phase.is !== 'dropped')
    return undefined;
  const wanted = 'reason' in phase && (phase.reason === 'restart' || phase.reason === 'close');
  return wanted ? undefined : (phase.at ?? queuedAt);
}
