// A night on a virtual clock. The pool, the dependencies, the checks and the forwarding are the product's. The tabs,
// their typing and git are played here, and keep the truth that the receipts are held against.
import { Ledger } from '../../src/core/messages/ledger.js';
import { LoopGuard } from '../../src/core/messages/loop-guard.js';
import { isFinishing } from '../../src/core/messages/message.js';
import { headOf } from '../../src/core/messages/scheduler.js';
import { Finisher } from '../../src/core/queue/tasks/finisher.js';
import { Membership } from '../../src/core/queue/tasks/membership.js';
import { Pools, poolIdOf } from '../../src/work/pools/pools.js';
import { storeBatch } from '../../src/work/queue/batch.js';
import { Dependencies } from '../../src/work/tasks/dependencies.js';
import { forward } from '../../src/work/tasks/forwarding.js';
import { memoryStore } from './memory-store.mjs';

const PLACE = { workspace: '/', group: 'crew' };
const POOL = poolIdOf(PLACE);
const ATTEMPT = { id: 'a', precededBy: '', pretyped: false, intoTurn: false, logOffset: 0 };
const CALLER = { cwd: '/', user: 'me', everywhere: true };
const config = { readOrLastGood: () => ({ loop_limit: 0, loop_budget: 0 }) };

const tabNamed = (id, group) => ({
  ...{ id, name: id, live: true, observer: {}, status: { agent: 'simulated' } },
  record: { ...PLACE, group, id, name: id, worktree: {} },
});

export class Night {
  store = memoryStore();
  /** Each tab has `hold`, what its pane shows, and `files`, what is uncommitted in its worktree. */
  workers = ['w1', 'w2', 'w3'].map((id) => Object.assign(tabNamed(id, 'crew'), { files: new Set() }));
  branches = new Map();
  /** The keys of the tasks whose text a model has had, in order. */
  heard = [];
  offences = [];
  #runs = 0;

  /** `tasks` are the lines of a file, each with `failures`: how many of its checks fail. */
  constructor(clock, random, tasks) {
    Object.assign(this, { clock, random, tasks });
    this.startDaemon();
  }

  /** Whatever the last one was waiting for never comes back. */
  startDaemon() {
    const daemon = {};
    this.daemon = daemon;
    const pause = (ms, signal) =>
      this.clock.pause(ms, signal).then(() => this.daemon === daemon || new Promise(() => {}));
    const clock = { now: this.clock.now, wall: this.clock.wall, pause };
    const tabs = [...this.workers, tabNamed('lead', 'leads')];
    const registry = { all: () => tabs, live: () => tabs, get: (id) => tabs.find((tab) => tab.id === id) };
    const ledger = new Ledger(this.store, clock);
    const pools = new Pools(ledger, registry, clock);
    const loops = new LoopGuard(clock);
    Object.assign(daemon, { ledger, pools, clock, services: { registry, config, loops, queues: { ledger } } });
    new Finisher(ledger, clock, {
      check: (message) => pause(300 * this.random()).then(() => this.#check(message)),
      commit: (message) =>
        pause(50)
          .then(() => this.#commit(message))
          .then((closed) => pause(20).then(() => closed)),
      forward: (ended) => forward(ended, { ledger, loops, config }),
    }).start();
    new Dependencies(ledger).start();
    for (const tab of this.workers) this.#serve(tab, daemon);
  }

  async runFile() {
    const text = this.tasks.map(({ failures, ...line }) => JSON.stringify(line)).join('\n');
    const destination = {
      address: { ...PLACE, tabId: POOL, pool: POOL, tab: 'crew' },
      tabs: this.workers,
      kind: 'poke',
    };
    const call = { id: `run ${++this.#runs}`, caller: CALLER, canSee: () => true };
    const request = { text, source: 'tasks', jsonl: true, replyTo: 'lead' };
    return (await storeBatch(request, destination, call, this.daemon.services)).ids;
  }

  show(tab, hold) {
    tab.hold = hold;
    tab.wake?.();
  }

  /** As a crash of its agent, or the end of the tmux server, does. */
  cutShort(tab, reason) {
    const { ledger } = this.daemon;
    for (const message of ledger.open(tab.id))
      if (reason === 'pane-gone') ledger.record(message, { type: 'abandoned', reason, keepsQueue: true });
      else if (message.phase.is === 'working') ledger.record(message, { type: 'failed', reason, progressed: true });
  }

  /** A tab's worker, without the typing. */
  async #serve(tab, { ledger, pools, clock }) {
    const membership = new Membership(tab, {
      ledger,
      pools,
      clock,
      branching: { isClean: async () => tab.files.size === 0 },
    });
    let woken;
    // With no reason given, each abort would build an exception, which is slow.
    tab.wake = () => woken?.abort('woken');
    ledger.changed.on(({ message, before }) => [message.tabId, before?.tabId].includes(tab.id) && tab.wake());
    pools.offered.on(tab.wake);
    for (;;) {
      woken = new AbortController();
      const [working] = ledger.working(tab.id);
      const head = headOf(ledger.queued(tab.id), clock.wall());
      if (working) await this.#work(tab, working, ledger, clock);
      else if (ledger.open(tab.id).some(isFinishing)) await clock.pause(1e9, woken.signal);
      else if (head && !tab.hold) await this.#begin(tab, head, ledger, clock);
      else {
        const isHeld = !head && membership.hasOffer ? await membership.take(() => tab.hold) : head && tab.hold;
        membership.handBackIfHeld(tab.hold);
        await clock.pause(head && isHeld ? 2000 : 1e9, woken.signal);
      }
    }
  }

  async #begin(tab, message, ledger, clock) {
    const { branch, checkout, after = [], setback, rework, dedupeKey: key } = message;
    if (branch && !checkout) {
      if (tab.branch) this.offences.push(`${key} began while ${tab.id} was on ${tab.branch}`);
      const inherited = after.flatMap((id) => [...(this.branches.get(ledger.get(id).branch.name) ?? [])]);
      if (!this.branches.has(branch.name)) this.branches.set(branch.name, new Set(inherited));
      tab.branch = branch.name;
      ledger.commit(message, { type: 'branched', checkout: { path: tab.id, back: '', ready: true } });
      return clock.pause(100 * this.random());
    }
    const early = after.find((id) => ledger.get(id).phase.is !== 'answered');
    if (early) this.offences.push(`${key} began before ${early}`);
    if (setback || rework) {
      if (tab.lastKey !== key) this.offences.push(`${key} went on in ${tab.id}, which last had ${tab.lastKey}`);
    } else this.heard.push(key);
    tab.lastKey = key;
    tab.files.add(key);
    ledger.commit(message, { type: 'began', attempt: ATTEMPT });
    ledger.commit(message, { type: 'taken' });
  }

  async #work(tab, message, ledger, clock) {
    await clock.pause(3000 * this.random());
    if (ledger.get(message.id) !== message) return;
    if (tab.hold === 'dialog') return clock.pause(20_000);
    if (this.random() > 0.1)
      ledger.record(message, {
        type: 'answered',
        reply: `Did ${message.dedupeKey}.`,
        source: 'transcript',
        shared: false,
      });
    else
      ledger.record(message, {
        type: 'failed',
        reason: this.random() < 0.5 ? 'rate-limit' : 'api-error',
        progressed: true,
      });
  }

  #check({ dedupeKey, rework }) {
    const passes = (rework?.count ?? 0) >= this.tasks.find(({ key }) => key === dedupeKey).failures;
    return { exitCode: passes ? 0 : 1, output: '' };
  }

  #commit({ checkout, branch }) {
    const tab = this.workers.find(({ id }) => id === checkout.path);
    if (tab.branch === branch.name) {
      for (const file of tab.files) this.branches.get(branch.name).add(file);
      Object.assign(tab, { branch: undefined, files: new Set() });
    }
    return { type: 'closed', tip: 'tip' };
  }
}
