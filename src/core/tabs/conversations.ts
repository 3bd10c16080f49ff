import { isDeepStrictEqual } from 'node:util';
import { environmentOf } from '../../agents/adapters/adapter.js';
import type { Clues } from '../../agents/conversations/archive.js';
import { archiveOf } from '../../agents/conversations/index.js';
import { KeyedMutex, pause } from '../../base/system/async.js';
import { inBackground } from '../../base/system/diagnostics.js';
import { SHUTDOWN_GRACE_MS } from '../../protocol/limits.js';
import { capture } from '../../terminal/tmux/panes.js';
import type { Tmux } from '../../terminal/tmux/tmux.js';
import { isShellTab } from './command-line.js';
import type { Conversation } from './record.js';
import type { TabRegistry } from './registry.js';
import type { Snapshot } from './snapshot.js';
import type { Tab } from './tab.js';

type Agent = NonNullable<Snapshot['agent']>;

/** Agents write their files a moment after their screens, so each change is read again this much later. */
const AFTERWARDS_MS = 1500;
const HISTORY_LINES = '-2000';

/** By its usual name where it has one, as what runs is often a file deep inside a package, behind a wrapper. */
function argvOf({ profile, process: { argv } }: Agent): string[] {
  const program = argv.findIndex((word) => profile.program?.test(word));
  return profile.tested && program >= 0 ? [profile.name, ...argv.slice(program + 1)] : argv;
}

function firstSeen(tab: Tab, agent: Agent): Conversation {
  const { profile, subject, process } = agent;
  const variables = ['HOME', archiveOf(profile)?.variable];
  const env = Object.entries(environmentOf(subject)).filter(
    (entry): entry is [string, string] => variables.includes(entry[0]) && entry[1] !== undefined,
  );
  const earlier = tab.record.conversation;
  const launchedWith = earlier?.agent === profile.name && earlier.pid === undefined ? earlier : undefined;
  return {
    agent: profile.name,
    id: launchedWith?.id,
    pid: process.pid,
    loadedBefore: launchedWith?.loadedBefore,
    cwd: subject.cwd || tab.record.cwd,
    env: Object.fromEntries(env),
    argv: isShellTab(tab.record) ? (launchedWith?.argv ?? argvOf(agent)) : undefined,
  };
}

/** Keeps in each tab's record which conversation its agent is in, as after a crash there is no agent left to ask. */
export class Conversations {
  private readonly mutex = new KeyedMutex();
  private readonly lastRead = new WeakMap<Tab, { at: number; busy: boolean }>();
  private readonly due = new WeakMap<Tab, number>();
  private readonly leaving = new WeakSet<Tab>();

  constructor(
    private readonly registry: TabRegistry,
    private readonly tmux: Tmux,
  ) {}

  /** To be called whenever the tab was looked at because something happened in it. */
  noticed(tab: Tab): void {
    const { status, record } = tab;
    if (!status.agent) {
      if (record.conversation?.argv && !record.conversation.left && !this.leaving.has(tab))
        inBackground(`following the agent of ${tab.id}`, this.confirmLeft(tab));
      return;
    }
    // A turn stays in one conversation, however much it prints.
    if (status.state === 'busy' && this.lastRead.get(tab)?.busy) return;
    const following = this.due.has(tab);
    this.due.set(tab, Date.now() + AFTERWARDS_MS);
    if (!following) inBackground(`reading the conversation of ${tab.id}`, this.readUntilDue(tab));
  }

  /** Brings the record up to date with the newest look. */
  read(tab: Tab): Promise<void> {
    // One tab at a time, so that two never claim the same conversation.
    return this.mutex.run('', async () => {
      const snapshot = tab.observer.last;
      if (!snapshot?.agent || !tab.live) return;
      const { launchedAt, conversation: earlier } = tab.record;
      const same = earlier?.pid === snapshot.agent.process.pid;
      const conversation: Conversation = same ? { ...earlier, left: undefined } : firstSeen(tab, snapshot.agent);
      const transcript = same ? tab.record.transcript : undefined;
      const archive = archiveOf(snapshot.agent.profile);
      const clues = { ...this.cluesFor(tab, snapshot.agent), known: conversation.id, transcript };
      this.lastRead.set(tab, { at: Date.now(), busy: tab.status.state === 'busy' });
      if (archive && !snapshot.starting) {
        conversation.id = await archive.current(snapshot.agent.subject, clues);
        conversation.loadedBefore = undefined;
      }
      if (conversation.id && tab.live) archive?.protect?.(snapshot.agent.subject, conversation.id, tab.dir);

      const defined = (value: object = {}) => Object.entries(value).filter(([, field]) => field !== undefined);
      const changed = !isDeepStrictEqual(new Map(defined(conversation)), new Map(defined(earlier)));
      if (!changed || tab.record.launchedAt !== launchedAt) return;
      const movedOn = !same || (earlier.id !== undefined && earlier.id !== conversation.id);
      tab.note({ conversation, ...(movedOn && { transcript: undefined }) });
    });
  }

  private async readUntilDue(tab: Tab): Promise<void> {
    try {
      for (;;) {
        const last = Date.now() >= (this.due.get(tab) ?? 0);
        await this.read(tab);
        if (tab.closed.aborted || (last && Date.now() >= (this.due.get(tab) ?? 0))) return;
        await pause(AFTERWARDS_MS / 2, tab.closed);
      }
    } finally {
      this.due.delete(tab);
    }
  }

  private cluesFor(tab: Tab, { profile, reading }: Agent): Pick<Clues, 'askedAt' | 'taken' | 'shown'> {
    const others = this.registry.live().filter((other) => other !== tab && other.status.agent);
    const dueAt = this.due.get(tab) ?? Date.now();
    return {
      askedAt: Math.max(this.lastRead.get(tab)?.at ?? 0, dueAt - 2 * AFTERWARDS_MS),
      taken: new Set(others.flatMap(({ record }) => record.conversation?.id ?? [])),
      shown: async () => {
        const lines = (await capture(this.tmux, tab.ref, ['-J', '-S', HISTORY_LINES]))?.text.split('\n') ?? [];
        const composer = reading.composer ? lines.findLastIndex((line) => profile.screen?.prompt.test(line)) : -1;
        return (composer < 0 ? lines : lines.slice(0, composer)).join('\n');
      },
    };
  }

  /** A shutdown may end the agent before its shell, so it counts as quit only once the shell has outlived it. */
  private async confirmLeft(tab: Tab): Promise<void> {
    const { pid } = tab.record.conversation ?? {};
    this.leaving.add(tab);
    await pause(SHUTDOWN_GRACE_MS, tab.closed);
    this.leaving.delete(tab);
    const snapshot = await tab.observer.look();
    const { conversation } = tab.record;
    if (!snapshot || snapshot.agent || snapshot.pane.dead || !conversation) return;
    if (conversation.pid === pid) tab.note({ conversation: { ...conversation, left: true } });
    else this.noticed(tab);
  }
}
