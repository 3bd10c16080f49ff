import type { WatchedTab } from '../../../protocol/events.js';
import type { TurnView } from '../../../protocol/views.js';
import { renderMarkdown } from '../kit/markdown.js';
import { textOf } from '../kit/styled.js';
import { on } from './board.js';
import { keyOf } from './sections.js';
import type { Session } from './session.js';

/** A delay before reading, so that scrolling past a tab does not read its conversation. */
const DWELL_MS = 150;
/** The newest turns may be under way, or have come to nothing. */
const TURNS = 5;
const START_LENGTH = 1000;

export async function readLastReply({ client }: Session, tab: WatchedTab): Promise<TurnView | undefined> {
  const { turns } = await client.call('history.read', { name: tab.session_id, count: TURNS }, on(tab.node));
  return turns.findLast(({ reply, outcome }) => reply && outcome === 'answered');
}

/** The start of the chosen tab's last reply as plain text, read again whenever that tab changes. */
export class LastReply {
  private known: { key: string; start?: string } | undefined;
  private wanted: WatchedTab | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly session: Session) {}

  of(tab: WatchedTab): string | undefined {
    if (tab !== this.wanted) {
      this.wanted = tab;
      clearTimeout(this.timer);
      if (tab.agent) this.timer = setTimeout(() => this.read(tab), DWELL_MS).unref();
    }
    return tab.agent && this.known?.key === keyOf(tab) ? this.known.start : undefined;
  }

  private async read(tab: WatchedTab): Promise<void> {
    // Errors are shown by the reply screen, not here.
    const turn = await readLastReply(this.session, tab).catch(() => undefined);
    if (tab !== this.wanted) return;
    const lines = renderMarkdown(turn?.reply?.slice(0, START_LENGTH) ?? '', START_LENGTH);
    this.known = { key: keyOf(tab), start: lines.map(textOf).join('\n') };
    this.session.terminal.redraw();
  }
}
