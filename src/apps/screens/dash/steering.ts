import type { Mark, WatchedTab } from '../../../protocol/events.js';
import { on } from './board.js';
import type { Session } from './session.js';

export function pauseQueue(session: Session, { name, session_id, node }: WatchedTab): void {
  const pausing = session.client.call('queue.pause', { selector: { name: session_id } }, on(node));
  session.carryOut(pausing, `Paused the queue of ${name}. Work that is under way goes on.`);
}

export function resumeQueue(session: Session, { name, session_id, node }: WatchedTab): void {
  const resuming = session.client.call('queue.resume', { selector: { name: session_id } }, on(node));
  session.carryOut(resuming, `Resumed the queue of ${name}.`);
}

export const canResume = ({ hold, resumes_at, needs }: WatchedTab): boolean =>
  hold === 'paused' || hold === 'signed-out' || !!resumes_at || needs === 'rate-limit' || needs === 'loop';

/** Clears a tab's mark once the person has seen its cause. */
export function clearMark({ client }: Session, { mark, session_id, node }: WatchedTab, shown: Mark): void {
  // A guest is refused, as the mark is the owner's.
  if (mark === shown) client.call('tabs.seen', { name: session_id }, on(node)).catch(() => {});
}
