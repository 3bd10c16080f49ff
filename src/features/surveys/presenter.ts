import { pause, Topic } from '../../base/system/async.js';
import { inBackground, report } from '../../base/system/diagnostics.js';
import { bundlePath, nodePath } from '../../base/system/installation.js';
import { type AttachedClient, type Audience, attends, findAudience } from '../../terminal/tmux/clients.js';
import { showPopup } from '../../terminal/tmux/popups.js';
import type { Tmux } from '../../terminal/tmux/tmux.js';
import { popupSizeFor } from './popup-size.js';
import { type Survey, tabIdsOf } from './record.js';
import type { Surveys } from './surveys.js';

/** tmux tells nobody of an attach or of a popup's end, so it is asked while a survey is open. */
const POLL_MS = 300;
const UNATTENDED_POLL_MS = 1000;
/** tmux rounds a client's last key down to the second, so this is a pause of at least half a second. */
const TYPING_PAUSE_MS = 1500;
/** A popup that cannot start must not keep taking the keyboard. */
const AFTER_FAILURE_MS = 10_000;

/** Keeps a popup on every client that has a survey to answer. */
export class Presenter {
  /** Emitted when the result of `surveysFor` may have changed. */
  readonly changed = new Topic();
  private audience: Audience | undefined;
  private readonly showing = new Set<string>();

  constructor(
    private readonly tmux: Tmux,
    private readonly surveys: Surveys,
    /** Whether a popup of ours, perhaps from an earlier daemon, is known to be on that client. */
    private readonly isOccupied: (client: string) => boolean,
  ) {}

  start(stop: AbortSignal): void {
    inBackground('presenting surveys', this.presentUntil(stop));
  }

  async look(): Promise<Audience> {
    this.audience = await findAudience(this.tmux);
    this.changed.emit();
    return this.audience;
  }

  /** As of the last look. */
  surveysFor(clientName: string): Survey[] {
    const { audience } = this;
    const client = audience?.clients.find(({ name }) => name === clientName);
    return this.surveys.open().filter((survey) => audience && client && attends(audience, client, tabIdsOf(survey)));
  }

  get hasLooked(): boolean {
    return this.audience !== undefined;
  }

  private async presentUntil(stop: AbortSignal): Promise<void> {
    // Whoever opens a survey has just looked at the clients.
    this.surveys.opened.on(() => this.present());
    this.surveys.changed.on(() => this.changed.emit());
    while (!stop.aborted) {
      if (this.surveys.open().length === 0) await pause(Number.POSITIVE_INFINITY, stop, this.surveys.changed.on);
      await pause(this.audience?.clients.length === 0 ? UNATTENDED_POLL_MS : POLL_MS, stop);
      await this.look().then(
        () => stop.aborted || this.present(),
        (error) => report('looking for clients', error),
      );
    }
  }

  private present(): void {
    for (const client of this.audience?.clients ?? []) {
      const waiting = this.surveysFor(client.name);
      const typing = Date.now() - client.activeAt < TYPING_PAUSE_MS;
      if (waiting.length === 0 || typing || this.showing.has(client.name) || this.isOccupied(client.name)) continue;
      inBackground('showing a survey', this.show(client, waiting));
    }
  }

  private async show(client: AttachedClient, waiting: Survey[]): Promise<void> {
    this.showing.add(client.name);
    try {
      const argv = [nodePath(), bundlePath('survey-screen'), this.tmux.socket, client.name];
      const failure = await showPopup(this.tmux, { client, size: popupSizeFor(waiting, client), argv });
      if (!failure) return;
      report(`the survey popup on ${client.name} failed`, failure);
      await pause(AFTER_FAILURE_MS);
    } finally {
      this.showing.delete(client.name);
    }
  }
}
