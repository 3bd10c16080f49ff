import { constants } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { execa } from 'execa';
import { inBackground } from '../../base/system/diagnostics.js';
import type { ConfigFile } from '../../core/config/config.js';
import type { Queues } from '../../core/queue/queues.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import type { Tab } from '../../core/tabs/tab.js';
import type { Need, Notification } from '../../protocol/events.js';
import { HOLDS } from '../../protocol/holds.js';
import type { SurveyView } from '../../protocol/surveys.js';
import { oneLine } from '../../protocol/text.js';
import { findAudience } from '../../terminal/tmux/clients.js';
import { showMessage } from '../../terminal/tmux/status-line.js';
import type { Tmux } from '../../terminal/tmux/tmux.js';
import type { Feed } from './feed.js';

const COMMAND_PATIENCE_MS = 30_000;
const LONGEST_QUESTION = 120;

/** A stopped terminal must not stop the daemon, nor become its own. */
const ring = (tty: string) =>
  writeFile(tty, '\x07', { flag: constants.O_WRONLY | constants.O_NONBLOCK | constants.O_NOCTTY });

interface Services {
  registry: TabRegistry;
  queues: Queues;
  tmux: Tmux;
  config: ConfigFile;
}

/** Tells people, once, each time that a tab comes to need one. */
export class Notifier {
  constructor(
    private readonly feed: Feed,
    private readonly services: Services,
  ) {}

  start(): void {
    // Not from within the change itself, which every listener should hear of first.
    const review = (tab: Tab) => queueMicrotask(() => this.review(tab));
    this.services.registry.changed.on(review);
    this.feed.needs.overdue.on(review);
    this.feed.changes.on(({ change }) => {
      if (change.event === 'survey.opened') queueMicrotask(() => this.announceSurvey(change.survey));
    });
  }

  private review(tab: Tab): void {
    const { announced } = tab.record;
    const need = this.feed.needs.apartFromSurveys(tab);
    const [head] = this.services.queues.ledger.queued(tab.id);
    const held = head && `hold ${head.id}`;
    const occasion = need === 'dialog' ? need : need === 'hold' || announced === held ? held : undefined;
    // A new daemon knows nothing until it has looked.
    if (occasion === announced || (tab.live && !tab.observer.last)) return;
    tab.note({ announced: occasion });
    if ((need !== 'dialog' && need !== 'hold') || !this.feed.view(tab).notify) return;
    const cause =
      need === 'dialog' ? 'is waiting at a dialog' : `has a message held: ${HOLDS[tab.status.hold ?? 'busy'].cause}`;
    this.announce(tab, need, `${tab.name} ${cause}`);
  }

  private announceSurvey({ tab_id, from, title, body, parked }: SurveyView): void {
    const tab = this.services.registry.get(tab_id);
    if (!tab || !(parked || this.feed.view(tab).notify)) return;
    const question = oneLine((title ?? body).trim().slice(0, LONGEST_QUESTION));
    this.announce(tab, 'survey', `${from} asks: ${question}`, !parked);
  }

  /** `onScreen` means that a popup says it already. */
  private announce(tab: Tab, reason: Need, text: string, onScreen = false): void {
    const notification = { reason, text, tab: this.feed.view(tab) };
    this.feed.tell({ event: 'notification', ...notification }, tab.record);
    inBackground('notifying', this.tellClients(tab, onScreen ? undefined : text));
    inBackground('notify_command', this.runCommand(notification));
  }

  private async tellClients(tab: Tab, text: string | undefined): Promise<void> {
    const { tmux } = this.services;
    for (const { name, pane } of (await findAudience(tmux)).clients) {
      inBackground('ringing the bell', ring(name));
      // A message freezes the screen, which is no help to someone who is looking at that very tab.
      if (text && pane !== tab.record.pane) inBackground('showing a message', showMessage(tmux, name, `cs: ${text}`));
    }
  }

  private async runCommand(notification: Notification): Promise<void> {
    const command = this.services.config.readOrLastGood().notify_command;
    if (!command) return;
    await execa('/bin/sh', ['-c', command], {
      input: `${JSON.stringify({ time: new Date().toISOString(), event: 'notification', ...notification })}\n`,
      env: { CS_NOTIFICATION: notification.text },
      stdout: 'ignore',
      timeout: COMMAND_PATIENCE_MS,
    });
  }
}
