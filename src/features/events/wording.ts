// What a person is told about a tab, in a notification and in the report.
import { basename } from 'node:path';
import { readDialog } from '../../agents/dialog.js';
import { causeOf } from '../../client/receipts.js';
import type { Tab } from '../../core/tabs/tab.js';
import type { Need } from '../../protocol/events.js';
import { HOLDS } from '../../protocol/holds.js';
import type { SurveyView } from '../../protocol/surveys.js';
import { oneLine } from '../../protocol/text.js';
import { type Receipt, reasonOf } from '../../work/queue/receipt.js';
import { hasDied } from './failure.js';

const LONGEST_QUOTE = 200;
const LONGEST_QUESTION = 120;

/** Follows the tab's name: "is waiting at a dialog", and then what that asks. */
export interface Wording {
  what: string;
  detail?: string;
}

/** Another party's text on one short line, with nothing that could drive or reorder a terminal. */
export function quoted(text: string, longest = LONGEST_QUOTE): string {
  const start = text.trim().slice(0, 8 * longest);
  const letters = [
    ...oneLine(start)
      .replace(/\p{Bidi_Control}/gu, '')
      .replace(/ +/g, ' '),
  ];
  return letters.length > longest ? `${letters.slice(0, longest - 1).join('')}…` : letters.join('');
}

export const projectOf = ({ record }: Tab): string => quoted(basename(record.workspace) || record.workspace);

export const questionOf = ({ title, body }: SurveyView): string => quoted(title ?? body, LONGEST_QUESTION);

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

export function causeOfFailure(message: Receipt): string {
  const reason = reasonOf(message);
  return reason ? causeOf(reason) : 'it expired before it could be sent';
}

function clockTime(at: number): string {
  const date = new Date(at);
  const day = date.toDateString() === new Date().toDateString() ? '' : `${date.toDateString().slice(0, 10)} `;
  return day + date.toTimeString().slice(0, 5);
}

function askedByDialog({ observer: { last } }: Tab): string | undefined {
  const dialog = last?.agent && readDialog(last.observation.screen, last.agent.profile);
  // A long line was most likely wrapped, and a short one is a title, a command or a question.
  return dialog && quoted(dialog.text.replace(/^(.{1,60})\n/gm, '$1 · '));
}

export function howToSignIn({ observer }: Tab): string {
  const command = observer.profile?.signIn;
  if (!command) return 'sign in again';
  return command.startsWith('/') ? `type ${command} in the agent` : `run \`${command}\``;
}

export function wordingOf(tab: Tab, need: Exclude<Need, 'survey'>, hold = tab.shownHold()): Wording {
  const { limit, restart, exit } = tab.record;
  switch (need) {
    case 'dialog':
      return { what: 'is waiting at a dialog', detail: askedByDialog(tab) };
    case 'hold':
      if (tab.signedOut)
        return {
          what: 'is signed out',
          detail: [limit?.words && quoted(limit.words), howToSignIn(tab)].filter(Boolean).join(' - '),
        };
      if (tab.noAnswer) return { what: 'gets no answer', detail: quoted(tab.noAnswer.cause, 2 * LONGEST_QUOTE) };
      if (hold === 'faulty' && tab.fault)
        return { what: 'cannot do its tasks', detail: quoted(tab.fault.cause, 2 * LONGEST_QUOTE) };
      return { what: 'has a message held', detail: HOLDS[hold ?? 'busy'].cause };
    case 'loop':
      return { what: 'is held at a loop', detail: 'agents keep sending each other messages' };
    case 'rate-limit': {
      const detail = limit?.resumesAt
        ? `it lasts until ${clockTime(limit.resumesAt)}`
        : `only you can lift it${limit?.words ? ` (${quoted(limit.words)})` : ''}`;
      const asks = tab.status.state === 'blocked' ? ', and it is waiting at a dialog' : '';
      return { what: 'has met a usage limit', detail: detail + asks };
    }
    case 'exited': {
      const code = typeof exit?.code === 'number' ? `exit ${exit.code}` : undefined;
      if (restart?.gaveUp)
        return { what: 'keeps dying', detail: `cs has given up restarting it${code ? ` (${code})` : ''}` };
      return hasDied(tab.record)
        ? { what: 'has died', detail: code }
        : { what: 'has exited', detail: 'its work was not done' };
    }
  }
}
