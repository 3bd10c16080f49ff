import { setImmediate } from 'node:timers/promises';
import { mapWithBreaks, takingBreaks } from '../../base/system/async.js';
import { lastAttempt } from '../../core/messages/message.js';
import type { Heading, MessageStore, Scan } from '../../core/messages/store/store.js';
import { isSelected, selectTabs } from '../../core/tabs/select.js';
import { cachedProjectOf } from '../../core/tabs/stored-workspaces.js';
import { workspaceOf } from '../../core/tabs/workspace.js';
import { CsError } from '../../protocol/errors.js';
import type { Call } from '../../protocol/handlers.js';
import { MAX_FRAME_BYTES } from '../../protocol/limits.js';
import type { Result } from '../../protocol/methods/index.js';
import type { Listing } from '../../protocol/methods/queue.js';
import { MESSAGE_STATES, type MessageView } from '../../protocol/views.js';
import type { Receipt } from './receipt.js';
import type { WorkServices } from './services.js';

type ListCall = Call<{ messages: MessageView[] }>;

const SCANNED_AT_ONCE = 1000;
const BATCH_CHARACTERS = 128 * 1024;
/** Roughly what a receipt takes without its texts. */
const OUTLINE_CHARACTERS = 400;

/** `store.scan`, a page at a time. */
export async function scanWithBreaks(store: MessageStore, scan: Scan): Promise<Heading[]> {
  const headings: Heading[] = [];
  const breakIfDue = takingBreaks();
  while (headings.length < scan.count) {
    const page = store.scan({ ...scan, beforeSeq: headings.at(-1)?.seq, count: SCANNED_AT_ONCE });
    headings.push(...page);
    if (page.length < SCANNED_AT_ONCE) break;
    await breakIfDue();
  }
  return headings;
}

/** The receipts in the order they were queued, then what waits in the order it will go. */
async function chosenIds(
  request: Listing,
  call: ListCall,
  { registry, ledger, pools, receipts }: WorkServices,
): Promise<string[]> {
  const { selector, all, done, sinceMs, limit = Number.POSITIVE_INFINITY } = request;
  const { name, group } = selector;
  const workspace = all || call.caller.everywhere ? undefined : workspaceOf(call.caller);
  const states = request.states ?? (done ? MESSAGE_STATES : ['queued']);
  const since = sinceMs === undefined ? undefined : Date.now() - sinceMs;
  const projectOf = cachedProjectOf();
  const selected = (message: Heading) => {
    const { record } = registry.get(message.tabId) ?? { record: { ...message, name: message.tab } };
    const place = workspace ? projectOf(record.workspace) : record.workspace;
    const tab = { id: message.tabId, name: record.name, group: record.group, workspace: place };
    return call.canSee(tab.id) && isSelected(tab, selector, workspace);
  };

  const queued = states.includes('queued')
    ? [...registry.all(), ...pools.all()].flatMap(({ id }) => receipts.queued(id))
    : [];
  const touchedAt = (receipt: Receipt) => {
    const message = receipts.promptOf(receipt);
    return (message && lastAttempt(message)?.beganAt) ?? receipt.queuedAt;
  };
  const waiting = (
    await mapWithBreaks(queued, (one) => (selected(one) && touchedAt(one) >= (since ?? 0) ? one : []))
  ).flat();
  const waitingIds = new Set(waiting.map(({ id }) => id));
  const past: Pick<Heading, 'id' | 'seq'>[] = [];
  const scan = {
    states: states.filter((state) => state !== 'queued'),
    since,
    count: Math.min(SCANNED_AT_ONCE, limit + 20),
  };
  for (let beforeSeq: number | undefined; scan.states.length > 0 && past.length < limit; ) {
    const page = ledger.store.scan({ ...scan, beforeSeq });
    for (const one of page) if (selected(one) && !waitingIds.has(one.id)) past.push({ id: one.id, seq: one.seq });
    if (page.length < scan.count) break;
    beforeSeq = page.at(-1)?.seq;
    scan.count = SCANNED_AT_ONCE;
    await setImmediate();
    call.signal.throwIfAborted();
  }

  const found = [...past.reverse(), ...waiting];
  // Closed tabs still have receipts, so "no match" is raised only when nothing was found.
  const narrowed = request.states || sinceMs !== undefined || limit === 0 || all;
  if ((name || group) && found.length === 0 && !(narrowed && hasAny())) selectTabs(registry, call, selector);
  const oldestKept = found.map(({ seq }) => seq).sort((a, b) => b - a)[limit - 1] ?? 0;
  return limit === 0 ? [] : found.flatMap(({ id, seq }) => (seq >= oldestKept ? id : []));

  function hasAny(): boolean {
    const known = registry.all().map(({ record }) => ({ ...record, tabId: record.id, tab: record.name, seq: 0 }));
    return known.some(selected) || ledger.store.scan({ count: SCANNED_AT_ONCE }).some(selected);
  }
}

/** Only a few receipts are in memory at a time, however many there are and however slow the reader. */
export async function listMessages(
  request: Listing,
  call: ListCall,
  services: WorkServices,
): Promise<Result<'queue.list'>> {
  const breakIfDue = takingBreaks();
  let [messages, size] = [[] as MessageView[], 0];
  for (const id of await chosenIds(request, call, services)) {
    await breakIfDue();
    const message = services.receipts.get(id);
    if (!message || !call.canSee(message.tabId)) continue;
    const view = services.receipts.view(message, request.brief);
    messages.push(view);
    size += OUTLINE_CHARACTERS + view.text.length + (view.reply?.length ?? 0);
    if (!request.stream && size > MAX_FRAME_BYTES)
      throw new CsError('failed', 'that is too much to list at once; name a tab, or upgrade the cs that is asking');
    if (!request.stream || size < BATCH_CHARACTERS) continue;
    await call.emit({ messages });
    call.signal.throwIfAborted();
    [messages, size] = [[], 0];
  }
  return { messages };
}
