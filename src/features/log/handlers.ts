import { anyOf, pause } from '../../base/system/async.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import { selectTab } from '../../core/tabs/select.js';
import type { Tab } from '../../core/tabs/tab.js';
import { CsError } from '../../protocol/errors.js';
import type { Handlers } from '../../protocol/handlers.js';
import { MAX_READ_BYTES } from '../../protocol/limits.js';
import type { LogText, logMethods } from '../../protocol/methods/log.js';
import { readTail, readText } from '../../terminal/log/plain-text.js';

const TAIL_LINES = 200;
/** Output that completes no line, such as a spinner, is read again no more often than this. */
const REREAD_MS = 25;
/** Time for the last bytes of a program that has ended to reach its log. */
export const DRAIN_MS = 200;

export const NO_LOG =
  'has no log, for its pane has a pipe-pane of its own; end that pipe, close the tab and adopt it anew';

function checkLogged(tab: Tab): Tab {
  if (tab.record.logged) return tab;
  throw new CsError('failed', `"${tab.name}" ${NO_LOG}`);
}

function read(tab: Tab, from: number | undefined, limit: number, final = false): LogText & { end: number } {
  const span = { ...tab.log.extent(), log: tab.log, final };
  const { end } = span;
  if (from === undefined) {
    const { whole: _, ...tail } = readTail(span, limit);
    const lines = tail.text.split(/(?<=\n)/);
    return { ...tail, text: lines.slice(-TAIL_LINES).join(''), end };
  }
  if (from <= end) return { ...readText(span, from, limit), end };
  throw new CsError('usage', `byte ${from} is past the end of the log of "${tab.name}" (${end}); use its last cursor`);
}

const hasEnded = (tab: Tab) => !tab.live || tab.record.exit !== undefined;

async function untilGrown(tab: Tab, end: number, ms: number, signal: AbortSignal): Promise<void> {
  const began = Date.now();
  await pause(ms, signal, anyOf(tab.log.grownPast(end), tab.changed.on));
  await pause(Math.max(0, began + Math.min(ms, REREAD_MS) - Date.now()), signal);
  signal.throwIfAborted();
}

export function logHandlers(registry: TabRegistry): Handlers<typeof logMethods> {
  return {
    async 'log.read'({ name, fromByte, limit, waitMs = 0 }, call) {
      const tab = checkLogged(selectTab(registry, call, name));
      const deadline = Date.now() + waitMs;
      let { end, ...text } = read(tab, fromByte, limit);
      const cursor = fromByte ?? text.nextByte;
      while (text.nextByte <= cursor && Date.now() < deadline && !hasEnded(tab)) {
        await untilGrown(tab, end, deadline - Date.now(), call.signal);
        if (!tab.closed.aborted) ({ end, ...text } = read(tab, fromByte, limit));
      }
      return text;
    },

    async 'log.follow'({ name, fromByte, limit }, call) {
      const tab = checkLogged(selectTab(registry, call, name));
      for (let cursor = fromByte, final = false; !tab.closed.aborted; final = hasEnded(tab)) {
        if (final) await pause(DRAIN_MS);
        if (tab.closed.aborted) break;
        const { end, ...text } = read(tab, cursor, cursor === undefined ? limit : MAX_READ_BYTES, final);
        if (text.nextByte !== cursor) await call.emit(text);
        cursor = text.nextByte;
        if (final && !text.truncated) break;
        await (text.truncated || hasEnded(tab) ? pause(0) : untilGrown(tab, end, Infinity, call.signal));
        call.signal.throwIfAborted();
      }
      return null;
    },
  };
}
