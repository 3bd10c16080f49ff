import { Client } from '../../../client/client.js';
import type { Preview, WatchedTab } from '../../../protocol/events.js';
import type { FullScreen, Screen } from '../kit/full-screen.js';
import { type Notice, noticeOf } from '../kit/notice.js';
import { PendingChanges } from '../kit/pending-changes.js';
import { on } from './board.js';
import { keyOf } from './sections.js';

const RETRY_MS = 3000;

/** What the dashboard's screens share: the terminal, the daemon, one notice and one preview. */
export class Session {
  notice: Notice | undefined;
  /** In front of the list of tabs. */
  overlay: Screen | undefined;
  readonly pending = new PendingChanges();
  private readonly clients = new Map<string, Client>();
  private watched = { key: '', stop: new AbortController(), preview: undefined as Preview | undefined };

  constructor(
    readonly client: Client,
    readonly terminal: FullScreen,
    readonly quit: () => void,
  ) {}

  readonly back = (): void => {
    this.overlay = undefined;
  };

  /** One that speaks as `cs -C` would, for a workspace that has no tab to name it by. */
  clientIn(workspace: string): Client {
    const client =
      this.clients.get(workspace) ?? new Client({ tmuxSocket: this.client.tmuxSocket, caller: { workspace } });
    this.clients.set(workspace, client);
    return client;
  }

  /** Asking for one tab's preview ends the last one's. It is undefined until the daemon has sent it. */
  previewOf(tab: WatchedTab): Preview | undefined {
    const key = `${keyOf(tab)} ${tab.pane}`;
    if (this.watched.key === key) return this.watched.preview;
    this.watched.stop.abort();
    const watched: typeof this.watched = { key, stop: new AbortController(), preview: undefined };
    this.watched = watched;
    const onEvent = (preview: Preview) => {
      watched.preview = preview;
      this.terminal.redraw();
    };
    const options = { ...on(tab.node), signal: watched.stop.signal, onEvent };
    this.client.call('tabs.preview', { name: tab.session_id }, options).catch((error) => {
      if (watched.stop.signal.aborted) return;
      onEvent({ rows: [noticeOf(error).text], messages: [] });
      setTimeout(() => Object.assign(watched, { key: '' }), RETRY_MS).unref();
    });
    return undefined;
  }

  readonly refreshPreview = (): void => {
    this.watched.key = '';
  };

  /** Says how `work` ended, taking keys meanwhile: a slow node must not freeze the screen. */
  attempt(work: Promise<unknown>, done?: Notice): void {
    const finish = (notice: Notice | undefined) => {
      this.notice = notice ?? this.notice;
      this.terminal.redraw();
    };
    work.then(
      () => finish(done),
      (error) => finish(noticeOf(error)),
    );
  }

  /** An `attempt` that changes something, so leaving the dashboard waits for it. */
  carryOut(change: Promise<unknown>, done?: string): void {
    const notice: Notice | undefined = done ? { text: done, tone: 'good' } : undefined;
    this.pending.add(change, () => notice);
    this.attempt(change, notice);
  }

  close(): void {
    this.back();
    for (const client of this.clients.values()) client.close();
    this.watched.stop.abort();
  }
}
