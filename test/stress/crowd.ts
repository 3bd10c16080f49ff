import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const KINDS = ['agent', 'reader', 'shell'];
/** How long a program may take to read what was written to it, on a loaded machine. */
const READING_MS = 3000;
/** What a caller may be told when it acts on a tab that another is ending. */
const FAIR_REFUSAL = /no live terminal session|has exited|is full|was (closed|restarted)|pane is gone|is busy|is gone/;

/** The soak's tabs, the things that are done to them, and the record of both. */
export class Crowd {
  acknowledged = [];
  execs = [];
  done = {};
  #slots = [];
  #everyTab = [];
  #tokens = 0;

  constructor(world, client) {
    Object.assign(this, { world, client });
  }

  static async open(world, client, count) {
    const crowd = new Crowd(world, client);
    for (let slot = 0; slot < count; slot++) await crowd.#fill(slot);
    await client.call('tabs.wait', { selector: { group: 'crowd' } });
    return crowd;
  }

  async act(worker, random) {
    const slot = Math.floor(random() * this.#slots.length);
    const tab = this.#slots[slot];
    const roll = random();
    const upsets = ['restart', 'close', 'kill', 'move', 'rename'];
    const action = roll < 0.92 || tab.changing ? 'send' : upsets[Math.floor(((roll - 0.92) / 0.08) * upsets.length)];
    try {
      if (action === 'send') await this.#send(worker, tab, random);
      else await this.#upset(action, slot);
      this.done[action] = (this.done[action] ?? 0) + 1;
    } catch (error) {
      if (action !== 'send' || !FAIR_REFUSAL.test(error.message)) throw error;
      this.done.refused = (this.done.refused ?? 0) + 1;
    }
  }

  endedSoonAfter(tab, time) {
    return tab.endings.some(({ from, to }) => time >= from - READING_MS && time <= to + READING_MS);
  }

  /** By token: each place at which a program recorded it. */
  everythingHeard() {
    const texts = this.#everyTab.map(({ kind, name, file }) =>
      kind === 'agent' ? this.world.prompts(name).join() : existsSync(file) ? readFileSync(file, 'utf8') : '',
    );
    const places = new Map();
    for (const { 0: token, index } of texts.join().matchAll(/token-\d+-end/g))
      places.set(token, [...(places.get(token) ?? []), index]);
    return places;
  }

  async #fill(slot) {
    const kind = KINDS[slot % KINDS.length];
    const name = `${kind}-${this.#everyTab.length}`;
    const tab = { kind, name, file: join(this.world.root, `${name}.heard`), endings: [] };
    this.#everyTab.push(tab);
    const command = { agent: this.world.standinCommand(name), reader: `stty raw -echo; exec cat >>${tab.file}` }[kind];
    const opened = await this.client.call('tabs.new', { name, group: 'crowd', command, callerEnv: this.world.env });
    this.#slots[slot] = Object.assign(tab, { pane: opened.tab.pane });
  }

  async #send(worker, tab, random) {
    const { client } = this;
    const token = `token-${this.#tokens++}-end`;
    const [pick, turnMs] = [random(), Math.floor(300 * random())];
    const command = `echo ${token} | tee -a ${tab.file}`;
    if (tab.kind === 'shell' && pick < 0.7) {
      const exec = { token };
      this.execs.push(exec);
      const { output, exitCode } = await client.call('shell.exec', { name: tab.name, command, timeoutMs: 60_000 });
      if (exitCode === 0) exec.output = output;
      return;
    }
    const content = {
      agent: { as: 'poke', text: `${token} [[sleep ${turnMs}]]` },
      reader: { as: 'raw', base64: btoa(`${token}\n`) },
      shell: { as: 'verbatim', submit: 'shell', text: command },
    }[tab.kind];
    const { messages } = await client.call('queue.send', { selector: { name: tab.name }, content });
    this.acknowledged.push({ id: messages[0].id, token, worker, tab });
  }

  async #upset(action, slot) {
    const { world, client } = this;
    const tab = this.#slots[slot];
    const [selector, from] = [{ name: tab.name }, Date.now()];
    tab.changing = true;
    if (action === 'restart') await client.call('tabs.restart', { selector });
    if (action === 'close') await client.call('tabs.close', { selector });
    if (action === 'kill') await world.tmux('kill-pane', '-t', tab.pane);
    if (action === 'move') await world.tmux('move-window', '-d', '-s', tab.pane, '-t', 'keeper:');
    if (action === 'rename') await world.tmux('rename-window', '-t', tab.pane, `renamed at ${from}`);
    if (['restart', 'close', 'kill'].includes(action)) tab.endings.push({ from, to: Date.now() });
    if (['close', 'kill'].includes(action)) await this.#fill(slot);
    else tab.changing = false;
  }
}
