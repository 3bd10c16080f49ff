// Whether a failed message is tried again, and how. Every function here is pure.
import type { Work } from '../../agents/work.js';
import { type Attempt, isLimitOrLogin, type Message, receiptIdOf, type Setback } from './message.js';

export const MOST_FRUITLESS_TRIES = 5;
/** A model that does a little before each error would otherwise be asked to carry on for ever. */
const MOST_TRIES = 20;
const MOST_LOST_PASTES = 2;
/** After the first API error. Each later pause is three times the last. */
const FIRST_PAUSE_MS = 5000;
/** An agent that exits this soon after a prompt may not have recorded the prompt yet. */
const UNRECORDED_MS = 8000;

const CAUSES: Record<Setback['reason'], string> = {
  'rate-limit': 'a usage limit',
  'signed-out': 'a lost login',
  'api-error': 'an API error',
  incomplete: 'a reply that broke off or was empty',
  exited: 'a crash',
  restart: 'a restart',
  'pane-gone': 'a restart',
};

const passes = (reason: string): reason is Setback['reason'] => Object.hasOwn(CAUSES, reason);

/** Whether a failure is retried: with `--persist`, or at a limit when the message has already waited for one. */
export function persists({ persist, outlastsLimit, setback, attempt }: Message, reason = 'rate-limit'): boolean {
  return !!(persist || setback || (outlastsLimit && (isLimitOrLogin(reason) || attempt?.stalled)));
}

/** The setback to store for a retry, or undefined to give up. `progressed`: the model did something in this try. */
export function setbackOf(message: Message, reason: string, at: number, progressed = false): Setback | undefined {
  const { setback: earlier, attempt, earlierAttempts } = message;
  if (!attempt || !passes(reason) || !persists(message, reason)) return undefined;
  const counts = !isLimitOrLogin(reason);
  const fruitless = progressed ? 0 : (earlier?.fruitless ?? 0) + Number(counts);
  const tries = (earlier?.tries ?? 0) + Number(counts);
  if (counts && (fruitless >= MOST_FRUITLESS_TRIES || tries >= MOST_TRIES)) return undefined;
  const retryAt = reason === 'api-error' ? at + FIRST_PAUSE_MS * 3 ** Math.max(0, fruitless - 1) : undefined;
  return { reason, at, retryAt, fruitless, tries, firstTry: earlier?.firstTry ?? earlierAttempts.length };
}

/** An agent that is rebuilding its screen can lose a paste. No Enter has followed it, so nothing can run twice. */
export const mayPasteAgain = ({ persist, earlierAttempts }: Message): boolean =>
  !!persist && earlierAttempts.filter(({ unshown }) => unshown).length < MOST_LOST_PASTES;

/** The try that typed its text, and the newest, which may have been a request to carry on. */
export function triesOf({ setback, earlierAttempts }: Message): { ofText?: Attempt; last?: Attempt } {
  const tries = earlierAttempts.slice(setback?.firstTry).filter(({ clears }) => !clears);
  return { ofText: tries.findLast(({ said }) => said === undefined), last: tries.at(-1) };
}

export const requestToCarryOn = (message: Message, { reason }: Setback): string =>
  `[from cs] Your work on the last task from ${message.from} (${receiptIdOf(message)}) was cut short by ${CAUSES[reason]}. ` +
  'Carry on from where it stopped, and repeat no work that is done. Then give your final reply to that task, whole and from its start. ';

/** What the agent's conversations show of a message's text. */
interface Trace {
  work?: Work;
  /** `work` is in the agent's current conversation. */
  isCurrent: boolean;
  /** The conversation has other prompts, so the agent would have recorded this one too. */
  keepsRecords: boolean;
}

/** Whether to type the text again or ask the agent to carry on. `trace` is absent if the conversation cannot be read. */
export function howToRetry(
  ofText: Attempt | undefined,
  { at }: Setback,
  trace?: Trace,
): 'text' | 'carry-on' | 'unsure' {
  const { work, isCurrent, keepsRecords } = trace ?? {};
  if (work?.withdrawn) return 'text';
  if (work) return isCurrent ? 'carry-on' : work.begun ? 'unsure' : 'text';
  if (ofText?.submittedAt === undefined) return 'text';
  const lacksIt = trace && !ofText.prompt && (keepsRecords || at - ofText.submittedAt < UNRECORDED_MS);
  return lacksIt ? 'text' : 'unsure';
}
