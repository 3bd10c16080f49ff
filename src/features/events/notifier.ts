import { constants } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { execa } from 'execa';
import { inBackground } from '../../base/system/diagnostics.js';
import type { ConfigFile } from '../../core/config/config.js';
import type { Tab } from '../../core/tabs/tab.js';
import type { Notification, NotifyReason, WatchedTab } from '../../protocol/events.js';
import { findAudience } from '../../terminal/tmux/clients.js';
import { showMessage } from '../../terminal/tmux/status-line.js';
import type { Tmux } from '../../terminal/tmux/tmux.js';
import { Bursts } from './bursts.js';
import type { Feed } from './feed.js';
import { projectOf, quoted, type Wording } from './wording.js';

const COMMAND_PATIENCE_MS = 30_000;
/** These block work, so they are batched only briefly. */
const URGENT: NotifyReason[] = ['dialog', 'hold', 'survey'];
const QUIET_MS = { urgent: 1000, other: 3000 };
/** Scripts may compare the `text` of these, which therefore stays as short as it always was. */
const WITH_SHORT_TEXT: NotifyReason[] = ['dialog', 'hold', 'survey'];
const MOST_NAMED = 5;

/** The flags keep a stopped terminal from blocking the daemon or becoming its controlling terminal. */
const ring = (tty: string) =>
  writeFile(tty, '\x07', { flag: constants.O_WRONLY | constants.O_NONBLOCK | constants.O_NOCTTY });

export interface News extends Wording {
  tab: Tab;
  /** The tab as it was at the event, for a state that may be over when it is told. */
  view?: WatchedTab;
  /** Whom the sentence is about, if not the tab. */
  subject?: string;
  /** A popup already shows this news. */
  onScreen?: boolean;
}

/** Called when the burst ends. Undefined if the news no longer applies. */
type NewsSource = () => News | undefined;

/** Sends one notification for each burst, by every configured means. */
export class Notifier {
  private readonly bursts = new Bursts<NotifyReason, NewsSource>(
    (reason) => (URGENT.includes(reason) ? QUIET_MS.urgent : QUIET_MS.other),
    (reason, sources) =>
      this.announce(
        reason,
        sources.flatMap((source) => source() ?? []),
      ),
  );

  constructor(
    private readonly feed: Feed,
    private readonly services: { tmux: Tmux; config: ConfigFile; stopping: AbortSignal },
  ) {
    services.stopping.addEventListener('abort', () => this.bursts.endAll());
  }

  isOn(reason: NotifyReason): boolean {
    return this.services.config.readOrLastGood().notify_on.includes(reason);
  }

  isPending(reason: NotifyReason, key: string): boolean {
    return this.bursts.get(reason, key) !== undefined;
  }

  /** Replaces any pending news with the same key. */
  raise(reason: NotifyReason, key: string, source: NewsSource): void {
    this.bursts.add(reason, key, source);
  }

  private announce(reason: NotifyReason, burst: News[]): void {
    if (!this.isOn(reason)) return;
    const notifications = burst.map((news) => {
      const notification = this.notificationOf(reason, news);
      // A line for each tab, as a reader may follow only one, or be a guest who may see only one.
      this.feed.tell({ event: 'notification', ...notification }, news.tab.record);
      return notification;
    });
    // Only the first is shown in full, so one that needs a person goes before a temporary limit.
    const rank = ({ tab }: Notification) => Number(tab.needs !== reason);
    const [first, ...others] = notifications.toSorted((a, b) => rank(a) - rank(b));
    if (!first) return;
    const summary = first.summary + alsoOf(first, others);
    inBackground('notifying', this.tellClients(burst, summary));
    inBackground('notify_command', this.runCommand({ ...first, summary, others }));
  }

  private notificationOf(reason: NotifyReason, { tab, view, subject = tab.name, what, detail }: News): Notification {
    const [start, end] = [`${quoted(subject)} ${what}`, detail ? `: ${detail}` : ''];
    const project = projectOf(tab);
    const summary = `${start} in ${project}${end}`;
    const text = !WITH_SHORT_TEXT.includes(reason) ? summary : reason === 'dialog' ? start : start + end;
    return { reason, text, summary, project, tab: view ?? this.feed.view(tab) };
  }

  private async tellClients(burst: News[], summary: string): Promise<void> {
    const { tmux } = this.services;
    for (const { name, pane } of (await findAudience(tmux)).clients) {
      inBackground('ringing the bell', ring(name));
      // A message freezes the screen, which is no help to someone who is looking at that very tab.
      if (burst.some(({ tab, onScreen }) => !onScreen && pane !== tab.record.pane))
        inBackground('showing a message', showMessage(tmux, name, `cs: ${summary}`));
    }
  }

  private async runCommand(notification: Notification & { others: Notification[] }): Promise<void> {
    const command = this.services.config.readOrLastGood().notify_command;
    if (!command) return;
    await execa('/bin/sh', ['-c', command], {
      input: `${JSON.stringify({ time: new Date().toISOString(), event: 'notification', ...notification })}\n`,
      env: { CS_NOTIFICATION: notification.summary },
      stdout: 'ignore',
      timeout: COMMAND_PATIENCE_MS,
      // The command must outlive a daemon that is about to exit.
      cleanup: false,
    });
  }
}

function alsoOf(first: Notification, others: Notification[]): string {
  if (others.length === 0) return '';
  const names = others.map(
    ({ tab, project }) => quoted(tab.name) + (project === first.project ? '' : ` in ${project}`),
  );
  const unnamed = names.splice(MOST_NAMED).length;
  return ` (also ${names.join(', ')}${unnamed > 0 ? ` and ${unnamed} more` : ''})`;
}
