// An agent and the person at it, on a virtual clock. It knows the truth that receipts are held against, and nothing of cs.
import { standinScreen } from '../support/snapshots.mjs';

/** What changes between a look and the typing that follows it cannot be seen by anyone. */
const BLIND_MS = 40;

export class SimulatedAgent {
  composer = '';
  dialog;
  turn;
  /** Prompts that were submitted in mid-turn. */
  pending = [];
  helpers = 0;
  transcript = [];
  stamps = {};
  /** Every prompt in the conversation, and for each the last thing that was said to it alone. */
  heard = [];
  truth = new Map();
  offences = [];
  #draftSince;
  #flushedAt = 0;
  #count = 0;

  constructor(clock, random) {
    Object.assign(this, { clock, random });
    // As claude does. Codex instead hands a waiting prompt back when the turn is cut short.
    this.vouches = random() < 0.5;
  }

  observe() {
    const busy = !!this.turn || (this.vouches && this.helpers > 0);
    const activity = this.dialog ? 'dialog' : busy ? 'busy' : 'idle';
    const reports = this.vouches ? [{ source: 'status file', activity, coversSubagents: true }] : [];
    return { ...standinScreen({ composer: this.composer, busy, dialog: !!this.dialog }), reports };
  }

  /** What `cs` types. */
  receive(text) {
    const age = (since) => this.clock.now() - since;
    if (this.dialog) {
      if (age(this.dialog.since) > BLIND_MS) this.offences.push(`${JSON.stringify(text)} went to a dialog`);
      return;
    }
    if (age(this.#draftSince) > BLIND_MS) this.offences.push(`${JSON.stringify(text)} went to a draft`);
    if (text.startsWith('\x05')) this.composer = '';
    else if (text !== '\r') this.composer += text;
    else if (this.random() > 0.1) this.#submit();
  }

  /** One thing that a person might do now. */
  personActs() {
    const roll = this.random();
    if (this.dialog) return roll < 0.5 ? this.dialog.approve() : this.#interrupt();
    if (this.#draftSince !== undefined)
      return /^by hand \d+$/.test(this.composer) && roll < 0.8 ? this.#submit() : this.personClears();
    if (roll < 0.15) return this.#interrupt();
    if (roll > 0.4 || this.composer) return;
    this.composer = `by hand ${++this.#count}`;
    this.#draftSince = this.clock.now();
  }

  personClears() {
    this.composer = '';
    this.#draftSince = undefined;
  }

  #submit() {
    const text = this.composer.trim();
    this.personClears();
    if (!text) return;
    if (this.turn) this.pending.push(text);
    else this.#play([this.#hear(text)]);
  }

  #write(happening) {
    const event = { ...happening, at: this.clock.wall() };
    this.#flushedAt = Math.max(this.#flushedAt, this.clock.now() + (this.vouches ? 100 * this.random() : 0));
    this.clock.after(this.#flushedAt - this.clock.now(), () => this.transcript.push(event));
  }

  #hear(text, joins = false) {
    this.heard.push(text);
    this.#write({ type: 'prompt', by: 'user', text, joins });
    return text;
  }

  async #play(prompts, isReport = false) {
    const turn = {};
    this.turn = turn;
    const goesOn = async (longestMs) => {
      await this.clock.pause(20 + longestMs * this.random() ** 2);
      return this.turn === turn;
    };
    let helper;
    while (!isReport && this.random() < 0.4) {
      if (!(await goesOn(800))) return;
      this.#write({ type: 'text', text: 'One moment.', final: false });
      this.#write({ type: 'tool-call' });
      if (this.random() < 0.4) await new Promise((approve) => this.#ask(approve));
      if (!(await goesOn(400))) return;
      if (!helper && this.random() < 0.3) helper = this.#delegate(prompts);
      for (const text of this.pending.splice(0)) prompts.push(this.#hear(text, true));
    }
    if (!(await goesOn(2000))) return;
    if (this.random() < 0.08) {
      for (const text of prompts.splice(0)) this.truth.delete(text);
      return this.#end({ type: 'error' });
    }
    const text = `Reply ${++this.#count}.`;
    for (const prompt of prompts) this.truth.set(prompt, prompts.length === 1 ? text : undefined);
    this.#write({ type: 'text', text, final: true });
    this.#end({ type: 'turn-end' });
  }

  #ask(resolve) {
    const approve = () => {
      this.dialog = undefined;
      resolve();
    };
    this.dialog = { since: this.clock.now(), approve };
  }

  #delegate(prompts) {
    const id = `helper ${++this.#count}`;
    this.helpers++;
    this.#write({ type: 'subagent-started', id });
    const report = () => {
      if (this.turn) return this.clock.after(70, report);
      this.helpers--;
      // The report that begins claude's next turn is also its only word that the subagent has ended.
      if (this.vouches) this.#write({ type: 'prompt', by: 'agent', about: { subagent: id } });
      this.#write({ type: 'subagent-ended', id });
      if (this.vouches) this.#play(prompts, true);
    };
    this.clock.after(8000 * this.random(), report);
    return id;
  }

  #interrupt() {
    if (!this.turn || this.composer) return;
    this.dialog = undefined;
    if (!this.vouches && this.pending.length > 0) {
      // It may have recorded one just before it hands it back.
      if (this.random() < 0.3) this.#hear(this.pending[0], true);
      this.composer = this.pending.splice(0).join(' ');
    }
    this.#end({ type: 'interrupt' });
  }

  #end(happening) {
    this.#write(happening);
    this.turn = undefined;
    if (this.pending.length > 0) this.#play([this.#hear(this.pending.shift())]);
  }
}
