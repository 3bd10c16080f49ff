// What the list of branches and a branch's diff can both do.
import type { Client } from '../../../client/client.js';
import { CsError } from '../../../protocol/errors.js';
import type { WatchedTab } from '../../../protocol/events.js';
import type { BranchView } from '../../../protocol/methods/branches.js';
import type { Result } from '../../../protocol/methods/index.js';
import type { RunView } from '../../../protocol/runs.js';
import { LOCAL, recipientOf } from '../../../protocol/views.js';
import type { Confirmation } from './actions.js';
import { on } from './board.js';
import type { Session } from './session.js';
import { TextScreen } from './text-screen.js';

/** The branches of a tab's or a run's project, or else of the dashboard's. */
export class Branches {
  listing: Result<'branches.list'> = { branches: [], into: '' };
  private readonly client: Client;
  private readonly place: { near?: string; callerEnv: Record<string, string> };
  private readonly node: { node?: string };
  /** By branch, so that leaving the editor keeps its text. */
  private readonly comments = new Map<string, TextScreen>();

  constructor(
    private readonly session: Session,
    of: WatchedTab | RunView | undefined,
  ) {
    const tab = of && 'session_id' in of ? of : undefined;
    this.client = of && !tab ? session.clientIn(of.workspace) : session.client;
    this.place = { near: tab?.session_id, callerEnv: process.env as Record<string, string> };
    this.node = on(of?.node ?? LOCAL);
  }

  async load(): Promise<void> {
    this.listing = await this.client.call('branches.list', this.place, this.node);
  }

  diffOf({ branch }: BranchView): Promise<Result<'branches.diff'>> {
    return this.client.call('branches.diff', { ...this.place, branch, patch: true }, this.node);
  }

  confirmMerge({ name, branch }: BranchView, then: () => void): Confirmation {
    const { session } = this;
    const merge = async (squash: boolean) => {
      const [change] = (
        await this.client.call('branches.merge', { ...this.place, branches: [branch], squash }, this.node)
      ).branches;
      await this.load();
      if (change?.error) throw new CsError('failed', `${name} was not merged: ${change.error}`);
      then();
    };
    const choice = (key: string, label: string, squash: boolean) => ({
      key,
      label,
      act() {
        // A merge can take long, as it may have a check to run first.
        session.notice = { text: `Merging ${name}…`, tone: 'good' };
        session.carryOut(merge(squash), `Merged ${name}.`);
      },
    });
    return {
      question: `Merge ${name} into ${this.listing.into}?`,
      choices: [choice('y', 'merge', false), choice('s', 'squash', true)],
    };
  }

  /** `about` is what the person was looking at. */
  writeComment({ name, branch, message, succeeded }: BranchView, about: string[]): void {
    // Only a run's branch has an outcome but no task. Refuses now, before a comment is written in vain.
    if (message === null && succeeded !== null)
      throw new CsError(
        'failed',
        `${name} is a run's branch. Ask one of its tasks for changes with \`cs task reply KEY TEXT\`; \`cs report\` has the keys.`,
      );
    const { session } = this;
    const { overlay } = session;
    const writing = {
      title: `Comment on ${name}`,
      about,
      placeholder: 'An agent acts on it, on this branch.',
      verb: 'send',
      submit: async (text: string) => {
        const message = await this.client.call('branches.comment', { ...this.place, branch, text }, this.node);
        session.notice = { text: `Queued ${message.id} for ${recipientOf(message)}.`, tone: 'good' };
        session.attempt(this.load());
      },
      leave() {
        session.overlay = overlay;
      },
    };
    const screen = new TextScreen(session, undefined, { ...writing, text: this.comments.get(branch)?.text });
    this.comments.set(branch, screen);
    session.overlay = screen;
  }
}
