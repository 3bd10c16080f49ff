// A conversation that is no task, with an agent in a scratch worktree: the preflight's, and a review.
import { bodyOf } from '../../core/messages/body.js';
import { newMessageId } from '../../core/messages/ledger.js';
import { isOpen, type Message } from '../../core/messages/message.js';
import type { Tab } from '../../core/tabs/tab.js';
import { addressOf } from '../queue/destination.js';
import type { Worker } from '../tasks/worker.js';
import { environmentFor } from '../worktrees/environment.js';
import type { ScratchWorktree } from '../worktrees/scratch.js';
import { closeTab, freePortsBeside, openTab } from './agents.js';
import type { Run, RunAgent } from './run.js';
import type { RunServices } from './services.js';

const POLL_MS = 200;

export interface Consultation {
  tab: Tab;
  worker: Worker;
  /** Returns the message when it has ended, or as it is when `givesUp` says so. It outlasts limits and crashes. */
  ask(text: string, givesUp: (message: Message) => boolean): Promise<Message>;
}

interface Plan {
  run: Run;
  agent: RunAgent;
  purpose: string;
  scratch: ScratchWorktree;
  signal: AbortSignal;
}

/** Opens a tab for `use`, and closes it afterwards. */
export async function consult<T>(
  { run, agent, purpose, scratch, signal }: Plan,
  services: RunServices,
  use: (consultation: Consultation) => Promise<T>,
): Promise<T> {
  const { ledger, queues, members, clock } = services;
  const tab = await openTab(run, agent, services, purpose);
  async function ask(text: string, givesUp: (message: Message) => boolean): Promise<Message> {
    const id = newMessageId();
    const request = { ...addressOf(tab), from: 'cs', kind: 'poke', persist: true, requestId: id } as const;
    ledger.addAll([{ id, request, body: Buffer.from(bodyOf('poke', text, 'cs')) }]);
    queues.kick(tab);
    for (;;) {
      const message = ledger.get(id) as Message;
      signal.throwIfAborted();
      if (!isOpen(message) || givesUp(message)) return message;
      await clock.pause(POLL_MS, signal, (wake) => ledger.changed.on((change) => change.message.id === id && wake()));
    }
  }
  try {
    const worker = members.get(tab.id) as Worker;
    const { path, project } = scratch.worktree;
    const env = environmentFor(path, project.git.dir, tab.record.env, agent.harness);
    await worker.enter(scratch.mark, { cwd: scratch.cwd, env: { ...env, CS_PORT: await freePortsBeside(services) } });
    return await use({ tab, worker, ask });
  } finally {
    for (const message of ledger.open(tab.id)) ledger.record(message, { type: 'stopped' });
    await members
      .get(tab.id)
      ?.leave(scratch.mark)
      .catch(() => {});
    await closeTab(tab, services);
  }
}
