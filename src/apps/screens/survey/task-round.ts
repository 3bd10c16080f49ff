import { pause, within } from '../../../base/system/async.js';
import type { Client } from '../../../client/client.js';
import type { OpenTask } from '../../../client/open-tasks.js';
import { explanationOf } from '../../../client/runs.js';
import type { MessageView } from '../../../protocol/views.js';
import { editText } from '../kit/editor/external.js';
import type { FullScreen } from '../kit/full-screen.js';
import { type Notice, noticeOf } from '../kit/notice.js';
import type { PendingChanges } from '../kit/pending-changes.js';
import { TaskScreen } from './task-screen.js';

const POLL_MS = 1000;
/** Enough for an answer to reach a daemon that is restarting. From there on it needs no client. */
const HAND_OVER_MS = 1500;

interface RoundHost {
  client: Client;
  terminal: FullScreen;
  list(): Promise<OpenTask[]>;
  /** `screen` or `count` may be different. */
  changed(): void;
  /** What came of an answer, which may be long after its screen has gone. */
  tell(outcome: Notice): void;
  leave(): void;
  /** For a host that lets the answers reach the daemon before it ends. */
  pending?: PendingChanges;
}

/** A task that comes back with another question is a new one to read. */
const questionOf = (task: OpenTask) => JSON.stringify([task.id, task.reason, explanationOf(task)]);

const outcomeOfAccepting = (key: string, { state, reason }: MessageView): Notice =>
  state === 'answered'
    ? { text: `${key} has landed.`, tone: 'good' }
    : { text: `${key} has not landed${reason ? ` (${reason})` : ''}; \`cs report\` says why.`, tone: 'warning' };

export const stillUnderWay = (key: string): string => `${key} is still under way; \`cs report\` will say how it ended.`;

/** Goes once through the tasks that need the person, for `cs inbox` and the dashboard. */
export class TaskRound {
  /** Undefined when none is left. */
  screen: TaskScreen | undefined;
  /** With the one on the screen. */
  count = 0;
  /** The keys of those whose answer is still with the daemon. */
  readonly underWay = new Map<string, string>();
  private tasks: OpenTask[] = [];
  private readonly skipped = new Set<string>();
  /** Counts answers, to discard a list that was requested before the latest one. */
  private answers = 0;

  constructor(private readonly host: RoundHost) {}

  async follow(goesOn: () => boolean, signal?: AbortSignal): Promise<void> {
    for (; goesOn(); await pause(POLL_MS, signal)) await this.refresh();
  }

  async refresh(): Promise<void> {
    const { answers } = this;
    const tasks = await this.host.list();
    if (answers !== this.answers) return;
    this.tasks = tasks;
    this.choose();
  }

  /** The one being read stays, even if an earlier one comes into view. */
  private choose(): void {
    const { screen, skipped, underWay } = this;
    const open = this.tasks.filter(({ id }) => !skipped.has(id) && !underWay.has(id));
    const stays = screen && (screen.isInUse || open.map(questionOf).includes(questionOf(screen.task)));
    if (!stays) this.screen = open[0] && this.screenFor(open[0]);
    this.count = this.screen ? 1 + open.filter(({ id }) => id !== this.screen?.task.id).length : 0;
    if (this.screen) this.screen.waiting = this.count - 1;
    this.host.changed();
  }

  private screenFor(task: OpenTask): TaskScreen {
    const { client, terminal, leave } = this.host;
    const [{ id: name, key }, where] = [task, { node: task.run.node }];
    const callerEnv = process.env as Record<string, string>;
    const good = (text: string) => (): Notice => ({ text, tone: 'good' });
    const answer = (call: Promise<Notice>) => this.answer(screen, call);
    const screen: TaskScreen = new TaskScreen(task, {
      reply: (text) => answer(client.call('tasks.reply', { name, text }, where).then(good(`${key} has your reply.`))),
      accept: () =>
        answer(client.call('tasks.accept', { name, callerEnv }, where).then((to) => outcomeOfAccepting(key, to))),
      drop: () => answer(client.call('tasks.drop', { name }, where).then(good(`${key} was dropped.`))),
      skip: () => {
        if (!this.underWay.has(name)) this.skipped.add(name);
        if (this.screen === screen) this.screen = undefined;
        this.choose();
      },
      leave: () => {
        this.screen = undefined;
        leave();
      },
      redraw: terminal.redraw,
      editText: (text) => editText(terminal, text),
    });
    return screen;
  }

  private async answer(screen: TaskScreen, call: Promise<Notice>): Promise<void> {
    const { id, key } = screen.task;
    this.underWay.set(id, key);
    this.host.pending?.add(
      within(HAND_OVER_MS, call),
      (notice) => notice ?? { text: stillUnderWay(key), tone: 'good' },
    );
    const outcome = await call
      .catch((error): Notice => {
        // The task's own screen shows the error, and keeps the reply.
        if (this.screen === screen) throw error;
        return { text: `${key}: ${noticeOf(error).text}`, tone: 'bad' };
      })
      .finally(() => this.underWay.delete(id));
    this.answers++;
    this.tasks = this.tasks.filter((task) => task.id !== id);
    if (this.screen === screen) this.screen = undefined;
    this.host.tell(outcome);
    this.choose();
    if (this.screen) this.screen.notice = outcome;
  }
}
