// The real worker, ledger and store against a simulated agent, with seeded dialogs, drafts, interrupts and crashes.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { DRIVERS } from '../../src/agents/drivers.js';
import { Ledger } from '../../src/core/messages/ledger.js';
import { outlineOf } from '../../src/core/messages/receipt.js';
import { openDatabase } from '../../src/core/messages/store/schema.js';
import { SqliteStore } from '../../src/core/messages/store/sqlite.js';
import { PromptFinder } from '../../src/core/turns/prompts/prompt-finder.js';
import { TabWorker } from '../../src/core/turns/worker.js';
import { seeded } from '../support/seeded.mjs';
import { profileOf, snapshotOf } from '../support/snapshots.mjs';
import { VirtualClock } from '../support/virtual-clock.mjs';
import { SimulatedAgent } from './simulated-agent.mjs';

const SEEDS = Number(process.env.MODEL_SEEDS ?? 100);
const profile = { ...profileOf('standin'), adapter: 'simulated' };

/** Everything of a daemon's that a crash takes with it. From then on, nothing that it awaits comes back. */
function startDaemon(id, agent, virtual, store) {
  let alive = true;
  const ifAlive = (value) => (alive ? value : new Promise(() => {}));
  const clock = { ...virtual, pause: (ms, signal) => virtual.pause(ms, signal).then(ifAlive) };
  const ledger = new Ledger(store, clock);
  const observer = {
    signals: { announcements: [] },
    nextChange: (_, ms, signal) => clock.pause(Math.min(ms, 150), signal),
    async look() {
      const began = { at: clock.wall(), tick: clock.now() };
      await clock.pause(3);
      const pane = { pasted: agent.stamps['@cs-pasted'] ?? '', submitted: agent.stamps['@cs-submitted'] ?? '' };
      return snapshotOf(profile, agent.observe(), { ...began, pane, logEnd: began.tick });
    },
  };
  const ignored = () => {};
  const tab = { id, live: true, record: { launchedAt: 0 }, status: {}, observer };
  Object.assign(tab, {
    bindTo: ignored,
    noteContext: ignored,
    noteLimit: ignored,
    setDelegating: ignored,
    setNoAnswer: ignored,
  });
  tab.setStatus = (changes) => Object.assign(tab.status, changes);

  async function type(_, { pieces, stamp }) {
    // The tmux process goes on when its daemon dies.
    await virtual.pause(3);
    const isNew = !stamp || agent.stamps[stamp.option] !== stamp.value;
    if (isNew) for (const { text, bytes } of pieces) agent.receive(text ?? bytes.toString());
    if (stamp) agent.stamps[stamp.option] = stamp.value;
    return clock.pause(2).then(() => isNew);
  }

  const promptFinder = new PromptFinder(ledger, { get: () => tab, live: () => [tab] }, clock);
  const config = { readOrLastGood: () => ({ profiles: [profile] }) };
  const worker = new TabWorker(tab, {
    clock,
    config,
    ledger,
    promptFinder,
    type,
    catchUp: async () => {},
    supervisor: { hasOffer: () => false, reservation: () => undefined, lets: () => true },
  });
  worker.kick();
  const crash = () => {
    alive = false;
  };
  return { ledger, worker, crash };
}

async function simulate(seed, store) {
  const random = seeded(seed * 7919);
  const clock = new VirtualClock();
  const agent = new SimulatedAgent(clock, random);
  DRIVERS.simulated = {
    candidates: async () => [`conversation ${seed}`],
    read: (_, __, since) => async () => agent.transcript.filter(({ at }) => at >= since),
  };
  const tabId = `t${seed}`;
  let daemon = startDaemon(tabId, agent, clock, store);
  const sent = [];

  function send() {
    const text = `[from me] task ${sent.length}.`;
    const now = random() < 0.3;
    const request = { tabId, tab: 'A', group: 'g', workspace: '/', from: 'me', requestId: text, kind: 'poke', now };
    sent.push({ text, now, id: daemon.ledger.add(request, Buffer.from(`${text} `)).id });
    daemon.worker.kick();
  }
  function crash() {
    daemon.crash();
    daemon = startDaemon(tabId, agent, clock, store);
  }
  let sending = 12;
  for (let count = 0; count < 12; count++) {
    const at = 20_000 * random();
    clock.after(at, () => {
      send();
      sending--;
    });
    // Half of the crashes fall within a delivery's few milliseconds.
    if (random() < 0.4) clock.after(at + (random() < 0.5 ? 40 : 3000) * random(), crash);
  }
  for (let count = 0; count < 25; count++) clock.after(25_000 * random(), () => agent.personActs());

  // Then the person only does what a hold asks of them.
  function tidyUp() {
    agent.dialog?.approve();
    if (!agent.turn && !daemon.ledger.open(tabId).some(({ phase }) => phase.is === 'typing')) agent.personClears();
    clock.after(5000, tidyUp);
  }
  clock.after(30_000, tidyUp);
  await clock.run(
    600_000,
    () => sending === 0 && daemon.ledger.open(tabId).length === 0 && !agent.turn && !agent.helpers,
  );
  daemon.crash();
  const receipts = sent.map((one) => ({ ...one, ...outlineOf(store.get(one.id)), reply: store.reply(one.id) }));
  return { agent, receipts };
}

test('each message is heard at most once and in order, and its receipt is true', async () => {
  const dir = mkdtempSync(join(tmpdir(), 'cs-model-'));
  const database = openDatabase(dir);
  const store = Object.assign(new SqliteStore(database, dir), { flush: async () => {} });
  onTestFinished(() => {
    delete DRIVERS.simulated;
    database.close();
    rmSync(dir, { recursive: true });
  });
  const kinds = new Set();

  for (let seed = 1; seed <= SEEDS; seed++) {
    const { agent, receipts } = await simulate(seed, store);
    expect(agent.offences, `seed ${seed}`).toEqual([]);
    for (const receipt of receipts) {
      const { text, state, reason, reply, shared, seen_by_model, finished_at } = receipt;
      const about = `seed ${seed}: ${JSON.stringify(receipt)}`;
      const heard = agent.heard.filter((prompt) => prompt.includes(text)).length;
      expect(finished_at, about).not.toBeNull();
      expect({ true: [1], false: [0], null: [0, 1] }[seen_by_model], about).toContain(heard);
      if (state === 'answered' && !shared) expect(reply, about).toBe(agent.truth.get(text));
      kinds.add([state, reason ?? (shared ? 'shared' : 'alone'), seen_by_model].join(' '));
    }
    const ordinary = receipts.filter(({ now }) => !now).map(({ text }) => text);
    expect(agent.heard.filter((text) => ordinary.includes(text))).toEqual(
      ordinary.filter((text) => agent.heard.includes(text)),
    );
    // Left alone, a message is answered: only the person and the agent make one fail.
    const answered = receipts.filter(({ state }) => state === 'answered').map(({ text }) => text);
    const owed = receipts.filter(
      ({ text, reason }) => agent.truth.get(text) && !['interrupted', 'api-error'].includes(reason),
    );
    expect(answered, `seed ${seed}`).toEqual(expect.arrayContaining(owed.map(({ text }) => text)));
  }
  expect([...kinds]).toEqual(
    expect.arrayContaining([
      'answered alone true',
      'answered shared true',
      'failed api-error true',
      'failed interrupted true',
      'failed interrupted false',
    ]),
  );
});
