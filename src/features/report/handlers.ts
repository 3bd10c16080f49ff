import { parseJson } from '../../base/system/expected.js';
import { textOfBody } from '../../core/messages/body.js';
import type { Brief } from '../../core/messages/store/store.js';
import type { Call, Handlers } from '../../protocol/handlers.js';
import { MAX_NAME_LENGTH } from '../../protocol/limits.js';
import type { Params } from '../../protocol/methods/index.js';
import type { reportMethods } from '../../protocol/methods/report.js';
import type { Ending, Place } from '../../protocol/report.js';
import type { MessageView } from '../../protocol/views.js';
import { deliveredAt, isTask, type Receipt, reasonOf, stateOf } from '../../work/queue/receipt.js';
import { overviewOf, type Services } from './overview.js';

/** Small enough that reading a page delays the queues by only a few milliseconds. */
const ENDINGS_A_PAGE = 1000;
const RECEIPTS_A_PAGE = 200;
const CHARACTERS_A_PAGE = 512 * 1024;
/** A poke's body starts with its sender's name. */
const LONGEST_PREFIX = MAX_NAME_LENGTH + 10;

const placeAfter = (brief: Brief | undefined): Place | undefined => brief && { at: brief.at, row: brief.row };

function endingOf({ at, record, body, reply }: Brief, characters: number): Ending | undefined {
  const message = parseJson<Receipt>(record);
  // Skips a damaged record. A full read will set it aside.
  if (!message?.phase || !(isTask(message) ? message.round : message.earlierAttempts)) return undefined;
  const { id, tabId, phase } = message;
  const began = deliveredAt(message);
  const tookMs = began && 'at' in phase && phase.at ? phase.at - began : null;
  const usage = ('usage' in phase && phase.usage) || null;
  const text = textOfBody(message, body).slice(0, characters);
  const said = phase.is === 'answered' ? reply.slice(0, characters) : null;
  const ending: Ending = [id, tabId, stateOf(message), reasonOf(message) ?? null, at, tookMs, usage, text, said];
  if (!isTask(message) || !message.branch || !message.work) return ending;
  ending[9] = message.branch.name;
  if (message.flags?.length) ending[10] = message.flags;
  return ending;
}

export function reportHandlers(services: Services): Handlers<typeof reportMethods> {
  const { ledger, receipts } = services;
  const briefsFor = ({ tabs, from, until }: Params<'report.receipts'>, call: Call, count: number, characters: number) =>
    ledger.store.summaries.briefs(
      tabs.filter((id) => call.canSee(id)),
      { since: from.at, until },
      from.row,
      count,
      characters,
    );

  return {
    'report.overview': (request, call) => overviewOf(request, call, services),

    'report.endings'(request, call) {
      const briefs = briefsFor(request, call, ENDINGS_A_PAGE, request.characters + LONGEST_PREFIX);
      const endings = briefs.map((brief) => endingOf(brief, request.characters)).filter((one) => !!one);
      return { endings, next: placeAfter(briefs[ENDINGS_A_PAGE - 1]) };
    },

    'report.receipts'(request, call) {
      const briefs = briefsFor(request, call, RECEIPTS_A_PAGE, 0);
      const messages: MessageView[] = [];
      let size = 0;
      for (const brief of briefs) {
        const message = receipts.get(brief.id);
        const view = message && receipts.view(message);
        if (view) messages.push(view);
        size += (view?.text.length ?? 0) + (view?.reply?.length ?? 0);
        if (size >= CHARACTERS_A_PAGE) return { messages, next: placeAfter(brief) };
      }
      return { messages, next: placeAfter(briefs[RECEIPTS_A_PAGE - 1]) };
    },
  };
}
