// A night on a virtual clock. The store, the pool, the dispatcher, the stages, the dependencies and the forwarding are
// the product's. Only the agents are played here, and they keep the truth that the receipts are held against.
import { Ledger } from '../../src/core/messages/ledger.js';
import { LoopGuard } from '../../src/core/messages/loop-guard.js';
import { headOf } from '../../src/core/messages/scheduler.js';
import { SqliteStore } from '../../src/core/messages/store/sqlite.js';
import { Dispatcher } from '../../src/work/pools/dispatcher.js';
import { Pools, poolIdOf } from '../../src/work/pools/pools.js';
import { storeBatch } from '../../src/work/queue/batch.js';
import { Receipts } from '../../src/work/queue/receipts.js';
import { Dependencies } from '../../src/work/tasks/dependencies.js';
import { forward } from '../../src/work/tasks/forwarding.js';
import { Health } from '../../src/work/tasks/health.js';
import { Prompts } from '../../src/work/tasks/prompts.js';
import { Runner } from '../../src/work/tasks/runner.js';
import { TaskStore } from '../../src/work/tasks/store.js';
import { TaskLedger } from '../../src/work/tasks/task-ledger.js';

const ATTEMPT = { id: 'a', precededBy: '', pretyped: false, intoTurn: false, logOffset: 0 };
const CALLER = { cwd: '/', user: 'me', everywhere: true };
const config = { readOrLastGood: () => ({ loop_limit: 0, loop_budget: 0, handover_after: 900_000 }) };

/** `trouble` is `dialog`, `api-error` or `rate-limit`. */
class PlayedWorker {
  observer = {};
  isIdle = true;
  isOutIndefinitely = true;

  constructor(id, place) {
    Object.assign(this, { id, name: id, record: { ...place, id, name: id, env: {} } });
  }

  get hold() {
    return this.trouble === 'dialog' ? 'dialog' : this.limitedSince && 'rate-limit';
  }

  get isAvailable() {
    return !this.hold;
  }

  setBusy() {}
  async conversation() {}
  async stopTurn() {}
}

export class Night {
  /** The keys of the tasks that a model has begun to work on, in order. */
  begun = [];
  offences = [];
  #runs = 0;
  #answers = new Map();

  /** `tasks` are the lines of a file, each with `failures`: how many of its replies have the wrong form. */
  constructor({ clock, random, tasks, database, dir, name }) {
    Object.assign(this, { clock, random, tasks, database, dir, place: { workspace: `/${name}`, group: 'crew' } });
    this.workers = ['w1', 'w2', 'w3'].map((id) => new PlayedWorker(`${name}${id}`, this.place));
    this.lead = new PlayedWorker(`${name}lead`, { ...this.place, group: 'leads' });
    this.startDaemon();
  }

  /** Whatever the last one was waiting for never comes back. */
  startDaemon() {
    const { database, dir, workers } = this;
    const daemon = {};
    this.daemon = daemon;
    const pause = (ms, signal, subscribe) => {
      const { promise, resolve } = deferred();
      const stop = subscribe?.(resolve);
      this.clock.pause(ms, signal).then(resolve);
      return promise.then(() => stop?.()).then(() => this.daemon === daemon || new Promise(() => {}));
    };
    const clock = { now: this.clock.now, wall: this.clock.wall, pause };
    const tabs = [...workers, this.lead].map((one) => Object.assign(one, { live: true }));
    const registry = { all: () => tabs, live: () => tabs, get: (id) => tabs.find((tab) => tab.id === id) };
    const ledger = new Ledger(new SqliteStore(database, dir), clock);
    const tasks = new TaskLedger(new TaskStore(database, dir), ledger, clock);
    const [prompts, pools, health] = [
      new Prompts(tasks, ledger),
      new Pools(database, tasks, clock),
      new Health(database, clock),
    ];
    const receipts = new Receipts({ clock, registry, queues: { ledger }, tasks, prompts });
    Object.assign(daemon, {
      clock,
      config,
      registry,
      ledger,
      tasks,
      prompts,
      pools,
      health,
      receipts,
      loops: new LoopGuard(clock),
    });
    daemon.dispatcher = new Dispatcher(daemon);
    const hasOtherFor = ({ tabId }) =>
      workers.some(({ id, isAvailable }) => id !== tabId && isAvailable && !health.faultOf(id));
    prompts.start();
    new Dependencies(tasks, ledger, clock).start();
    new Runner({ ...daemon, workers: { get: registry.get, hasOtherFor }, callerEnvs: new Map() }, (ended) =>
      forward(ended, daemon),
    ).start();
    for (const worker of workers) this.#serve(worker, daemon);
  }

  async runFile() {
    const text = this.tasks.map(({ failures, ...line }) => JSON.stringify(line)).join('\n');
    const pool = poolIdOf(this.place);
    const destination = {
      address: { ...this.place, tabId: pool, pool, tab: 'crew' },
      tabs: this.workers,
      kind: 'poke',
    };
    const call = { id: `${pool} ${++this.#runs}`, caller: CALLER, canSee: () => true };
    const request = {
      text,
      source: 'tasks',
      jsonl: true,
      replyTo: this.lead.id,
      choices: ['yes', 'no'],
      fresh: this.random() < 0.5,
    };
    return (await storeBatch(request, destination, call, this.daemon)).ids;
  }

  /** As a crash of its agent, or the end of the tmux server, does. */
  cutShort({ id }, reason) {
    const { ledger } = this.daemon;
    for (const message of ledger.working(id))
      ledger.record(
        message,
        reason === 'exited'
          ? { type: 'failed', reason, progressed: true }
          : { type: 'abandoned', reason, keepsQueue: true },
      );
  }

  /** What a tab's queue does, without the typing. */
  async #serve(worker, { ledger, dispatcher, clock }) {
    for (; ; await clock.pause(700)) {
      const [working] = ledger.working(worker.id);
      const head = headOf(
        ledger.queued(worker.id).filter((one) => dispatcher.lets(worker, one)),
        clock.wall(),
      );
      const next = dispatcher.nextFor(worker, this.place);
      if (worker.hold) continue;
      if (working) this.#endTurn(worker, working, ledger);
      else if (head && (head.setback?.retryAt ?? 0) <= clock.wall() && !dispatcher.admit(worker, head))
        this.#beginTurn(worker, head, ledger);
      else if (next && !head) dispatcher.give(next, worker);
    }
  }

  #beginTurn(worker, message, ledger) {
    const { tasks } = this.daemon;
    if (message.withdraws) return void ledger.commit(message, { type: 'cancelled' });
    const { dedupeKey: key, after = [] } = tasks.get(message.partOf);
    const early = after.find((id) => tasks.get(id).phase.is !== 'answered');
    if (early) this.offences.push(`${key} began before ${early}`);
    for (const event of [{ type: 'began', attempt: ATTEMPT }, { type: 'submitted', logOffset: 0 }, { type: 'taken' }])
      ledger.commit(message, event);
    // Trouble strikes between tasks, so that each model's work stays in one conversation.
    const isBegun = this.begun.includes(key);
    if (worker.trouble === 'rate-limit' && !isBegun) worker.limitedSince ??= this.clock.wall();
    if (worker.trouble && !isBegun)
      return void ledger.record(message, { type: 'failed', reason: worker.trouble, progressed: false });
    if (isBegun && worker.lastKey !== key)
      this.offences.push(`${key} went on in ${worker.id}, which last had ${worker.lastKey}`);
    if (!isBegun) this.begun.push(key);
    worker.lastKey = key;
  }

  #endTurn(worker, message, ledger) {
    if (this.random() < 0.6) return;
    if (this.random() < 0.1)
      return void ledger.record(message, { type: 'failed', reason: 'api-error', progressed: true });
    const answers = this.#answers.get(worker.lastKey) ?? 0;
    this.#answers.set(worker.lastKey, answers + 1);
    const reply = answers < this.tasks.find(({ key }) => key === worker.lastKey).failures ? 'Perhaps.' : 'yes';
    ledger.record(message, { type: 'answered', reply, source: 'transcript', shared: false });
  }
}

function deferred() {
  const parts = {};
  parts.promise = new Promise((resolve) => Object.assign(parts, { resolve }));
  return parts;
}
