// `--timeout` counts from the start of a command, and bounds all of it, whatever has hung.
import { startTimer } from '../../../base/system/async.js';
import { CsError } from '../../../protocol/errors.js';

/** Extra time after a timeout for cleaning up, such as withdrawing a message. */
const GRACE_MS = 2000;

let limit: { timeout: number; at: number } | undefined;
let cutOff: { timer: NodeJS.Timeout; error: () => CsError } | undefined;
let cut: (error: CsError) => void;
let isReadingInput = false;

/** Resolves with the error once the timeout and `GRACE_MS` have both passed. */
export const overdue = new Promise<CsError>((resolve) => {
  cut = resolve;
});

function cutOffIn(ms: number, error: () => CsError): void {
  clearTimeout(cutOff?.timer);
  cutOff = { timer: startTimer(ms, () => cut(error())).unref(), error };
}

const timedOut = (detail: string) =>
  new CsError('timeout', `timed out after ${(limit?.timeout ?? 0) / 1000} s; ${detail}`);

export function startDeadline(timeout: number | undefined): void {
  if (timeout === undefined) return;
  limit = { timeout, at: Date.now() + timeout };
  cutOffIn(timeout + GRACE_MS, () =>
    timedOut(
      isReadingInput
        ? 'standard input has not ended, so nothing was sent'
        : 'no answer came, so the outcome is unknown; `cs doctor` says whether the daemon or tmux has hung',
    ),
  );
}

const timeLeft = () => limit && Math.max(0, limit.at - Date.now());

/** By when the daemon should say how far it has got, so that some of the grace is left. */
export const answerWithinMs = (): number | undefined => limit && (timeLeft() ?? 0) + GRACE_MS / 2;

/** When a request made now expires. One that tidies up after the timeout never does. */
export const requestExpiry = (): number | undefined => (limit && timeLeft() ? limit.at + GRACE_MS : undefined);

/** For tidying up that takes `ms` of its own. */
export function allowForTidying(ms: number): void {
  if (cutOff) cutOffIn(ms + GRACE_MS, cutOff.error);
}

export async function readingInput<T>(read: () => Promise<T>): Promise<T> {
  isReadingInput = true;
  const input = await read();
  isReadingInput = false;
  return input;
}

/** Aborts on `--timeout`, saying `whenLate`, and on Ctrl-C, so that a blocked command can tidy up. */
export function giveUpSignal({ timeout }: { timeout?: number }, whenLate: string): AbortSignal {
  const controller = new AbortController();
  if (timeout !== undefined) startTimer(timeLeft() ?? timeout, () => controller.abort(timedOut(whenLate))).unref();
  const interrupted = new CsError('interrupted', 'interrupted');
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.once(signal, () => {
      cutOffIn(GRACE_MS, () => interrupted);
      controller.abort(interrupted);
    });
  }
  return controller.signal;
}
