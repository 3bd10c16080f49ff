// A stand-in for an agent, for `cs demo` and the tests. There is no model behind it, but it is as awkward as the
// real ones: turns are silent, Enter approves a dialog, an Enter straight after a paste is a newline, and an
// interrupted prompt comes back. Directives in a prompt script its turn: see turn.ts.
//
//   --log FILE         append what happens as JSON lines
//   --habit COMMAND    run this in each turn whose prompt has no command
//   --script FILE      a JSON object; a prompt gets the directives of the first key that it contains
//   --trust            draw the composer, then a trust dialog over it
//   --start-delay MS   draw nothing for this long
//   --deaf N           ignore the first N Enters
//   --stall MS         freeze for this long at the first Enter
//   --paste-guard MS   how soon after a paste an Enter is a newline
//   --queue MS         keep a prompt that is sent into a turn, and look idle for this long before starting it
//   --rebuild MS       go blank for this long after the first prompt, and lose what is typed until its turn starts
import { appendFileSync, readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { pause } from '../../base/system/async.js';
import { Display } from './display.js';
import { directiveIn, runTurn } from './turn.js';

const { values: flags } = parseArgs({
  strict: false,
  options: {
    log: { type: 'string' },
    habit: { type: 'string' },
    script: { type: 'string' },
    trust: { type: 'boolean' },
    'start-delay': { type: 'string' },
    deaf: { type: 'string' },
    stall: { type: 'string' },
    'paste-guard': { type: 'string' },
    queue: { type: 'string' },
    rebuild: { type: 'string' },
  },
});
let habit = flags.habit as string | undefined;
let says: string | undefined;
const script = Object.entries(flags.script ? JSON.parse(readFileSync(String(flags.script), 'utf8')) : {});

const [PASTE_START, PASTE_END] = ['\x1b[200~', '\x1b[201~'];
const pasteGuardMs = Number(flags['paste-guard'] ?? 10);
const display = new Display();
let deafFor = Number(flags.deaf ?? 0);
let stallMs = Number(flags.stall ?? 0);
let pastedAt = 0;
let unread = '';
let turns = 0;
let rebuilding = false;
let turn: AbortController | undefined;
const queued: string[] = [];
let answerDialog: ((approved: boolean) => void) | undefined;

function log(event: string, fields: object = {}): void {
  if (flags.log) appendFileSync(String(flags.log), `${JSON.stringify({ time: Date.now(), event, ...fields })}\n`);
}

async function confirm(question: string): Promise<boolean> {
  display.update({ dialog: question });
  const approved = await new Promise<boolean>((resolve) => {
    answerDialog = resolve;
  });
  answerDialog = undefined;
  log('dialog_answered', { approved });
  display.update({ dialog: undefined });
  return approved;
}

async function submit(text: string): Promise<void> {
  if (text.trim() === '/exit') process.exit(0);
  if (text.trim() === '/clear') return display.update({ draft: '', history: [] });
  if (text.trim() === '/pick') {
    display.update({ draft: '' });
    return void confirm('Use the other model?');
  }
  if (text.startsWith('/')) return display.say('Unknown command.');
  if (flags.rebuild && turns === 0) await rebuild(Number(flags.rebuild));
  if (!turn || !flags.queue) return play(text);
  queued.push(text);
  display.update({ draft: '' });
}

async function rebuild(blankMs: number): Promise<void> {
  rebuilding = true;
  display.update({ draft: '' });
  await pause(50);
  display.blank();
  await pause(blankMs);
  display.update({});
  await pause(100);
  rebuilding = false;
}

async function play(text: string): Promise<void> {
  turn?.abort('superseded');
  const own = new AbortController();
  const number = ++turns;
  turn = own;
  log('turn_start', { turn: number, text });
  display.update({ draft: '', busy: true });
  display.say(`> ${text}`);
  const [, scripted = ''] = script.find(([words]) => text.includes(words)) ?? [];
  const outcome = await runTurn(text + scripted, number, {
    signal: own.signal,
    confirm,
    say: (line) => display.say(line),
    habit,
    says,
  });
  habit = directiveIn(text, 'then') ?? habit;
  says = directiveIn(text, 'later') ?? says;
  log('turn_end', { turn: number, outcome });
  if (turn !== own) return;
  turn = undefined;
  display.update({ busy: false, ...(outcome === 'aborted' && { draft: text }) });
  const next = queued.shift();
  if (next) await pause(Number(flags.queue)).then(() => play(next));
}

function stallOnce(): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, stallMs);
  stallMs = 0;
}

function press(key: string): void {
  if (rebuilding) return;
  const { draft } = display.state;
  if (answerDialog) {
    log('dialog_input', { key });
    if (['\r', 'y', '1', '\x1b', 'n', '2'].includes(key)) answerDialog('\ry1'.includes(key));
  } else if (key.startsWith(PASTE_START)) {
    pastedAt = performance.now();
    display.update({ draft: draft + key.slice(PASTE_START.length, -PASTE_END.length) });
  } else if (key === '\r') {
    stallOnce();
    if (performance.now() - pastedAt < pasteGuardMs) display.update({ draft: `${draft}\n` });
    else if (deafFor-- <= 0 && draft.trim()) void submit(draft);
  } else if (key === '\x1b') turn?.abort();
  else if (key === '\x03' && !draft) process.exit(130);
  else if (key === '\x03' || key === '\x15') display.update({ draft: key === '\x03' ? '' : draft.replace(/.*$/, '') });
  else if (key === '\x7f') display.update({ draft: draft.replace(/.$/su, '') });
  else if (key === '\n' || key >= ' ') display.update({ draft: draft + key });
}

function read(input: string): void {
  unread += input;
  while (unread) {
    const end = unread.startsWith(PASTE_START) ? unread.indexOf(PASTE_END) : undefined;
    if (end === -1) return;
    const key =
      end === undefined
        ? (unread.match(/^(\x1b\[[\d;]*[A-Za-z~]|.)/su)?.[0] ?? unread)
        : unread.slice(0, end + PASTE_END.length);
    unread = unread.slice(key.length);
    press(key);
  }
}

await pause(Number(flags['start-delay'] ?? 0));
process.stdin.setRawMode(true).setEncoding('utf8').on('data', read);
// Before stdout is first used: Node reads the size and only then listens, and would miss a resize in between.
process.on('SIGWINCH', () => setImmediate(() => display.update({})));
display.open();
if (flags.trust) {
  await pause(150);
  if (!(await confirm('May I trust this folder?'))) process.exit(1);
}
