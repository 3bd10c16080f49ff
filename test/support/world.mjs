// A private tmux server, home and workspace, with the built `cs` pointed at them. Tests and benchmarks share it.
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { join as shellJoin } from 'shlex';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export let CS = join(ROOT, 'bin/cs.cjs');

/** Worlds that are made from now on run this `cs`, and not the checkout's. */
export function useProgram(path) {
  CS = path;
}

/** Polls until `check` returns something truthy without throwing, and returns that. */
export async function until(check, what = String(check), timeoutMs = 60_000, longestPauseMs = 150) {
  const deadline = Date.now() + timeoutMs;
  for (let wait = 5; ; wait = Math.min(2 * wait, longestPauseMs)) {
    let cause;
    try {
      const value = await check();
      if (value) return value;
    } catch (error) {
      cause = error;
    }
    if (Date.now() > deadline) throw new Error(`timed out waiting for ${what}`, { cause });
    await delay(wait);
  }
}

export function readJsonLines(file) {
  const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n').slice(0, -1) : [];
  return lines.map((line) => JSON.parse(line));
}

export class World {
  /** `env` is added to a bare environment; `work` replaces the workspace. */
  constructor({ env = {}, work } = {}) {
    // Not TMPDIR, which can be too long for a socket's path.
    this.root = realpathSync(mkdtempSync('/tmp/cs-'));
    this.home = join(this.root, 'home');
    this.work = work ?? join(this.root, 'work');
    /** The `cs` that it runs, which a test of upgrades changes. */
    this.program = CS;
    this.socket = join(this.root, 'tmux');
    // Without that folder, fish spends seconds reading every man page.
    for (const dir of [join(this.home, '.local/share/fish/generated_completions'), this.work])
      mkdirSync(dir, { recursive: true });
    this.env = {
      PATH: process.env.PATH,
      HOME: this.home,
      USER: 'tester',
      SHELL: '/bin/bash',
      LANG: 'C.UTF-8',
      TERM: 'xterm-256color',
      CS_TMUX_SOCKET: this.socket,
      ...env,
    };
  }

  #options({ env, ...options }) {
    const stdin = options.input === undefined ? { stdin: 'ignore' } : {};
    return { cwd: this.work, reject: false, ...stdin, ...options, env: { ...this.env, ...env }, extendEnv: false };
  }

  /** Starts `cs` and never rejects. The options are execa's. */
  run(args, options = {}) {
    return execa(process.execPath, [this.program, ...args], this.#options(options));
  }

  /** Runs `cs`, which must succeed, and returns what it printed. */
  async cs(...args) {
    const { exitCode, stdout, stderr } = await this.run(args);
    if (exitCode !== 0) throw new Error(`cs ${args.join(' ').slice(0, 200)} exited ${exitCode}: ${stderr}`);
    return stdout;
  }

  async json(...args) {
    return JSON.parse(await this.cs(...args, '--json'));
  }

  async tmux(...args) {
    return (await execa('tmux', ['-u', '-S', this.socket, ...args], this.#options({ reject: true }))).stdout;
  }

  /** Writes a file under the world's root, or at an absolute path, and returns the path. */
  file(path, content, mode) {
    const file = path.startsWith('/') ? path : join(this.root, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content, { mode });
    return file;
  }

  config(toml) {
    return this.file(join(this.home, '.config/cs-tmux/config.toml'), toml);
  }

  /** Opens a tab and returns it as `--json` prints it. */
  open(name, ...flags) {
    return this.json('t', 'new', '-t', name, ...flags);
  }

  async tab(name) {
    const { tabs } = (await this.#askDaemon('tabs.list', { all: true })) ?? {};
    return (tabs ?? Object.values((await this.json('t', 'list', '--all')).groups).flat()).find(
      (tab) => tab.name === name,
    );
  }

  /** Waits until the tab has every one of `fields`, such as `{ hold: 'dialog' }`. */
  async untilTab(name, fields) {
    const check = async () => {
      const tab = await this.tab(name);
      if (Object.entries(fields).every(([key, value]) => tab[key] === value)) return tab;
    };
    return until(check, `${name} to have ${JSON.stringify(fields)}`).catch(async (error) => {
      const tab = await this.tab(name);
      const facts = tab && [JSON.stringify(tab), await this.cs('explain', name), await this.screen(tab.pane)];
      throw new Error([error.message, ...(facts ?? [])].join('\n'), { cause: error.cause });
    });
  }

  /** The processes in the foreground of a tab, the outermost first. */
  async pidsOf(name) {
    const { program } = (await this.json('explain', name)).signals;
    return [...program.matchAll(/\(pid (\d+)\)/g)].map(([, pid]) => Number(pid));
  }

  /** The innermost of them. */
  async pidOf(name) {
    return (await this.pidsOf(name)).at(-1);
  }

  async screen(pane) {
    return (await this.tmux('capture-pane', '-p', '-J', '-t', pane)).trimEnd();
  }

  untilScreen(pane, pattern) {
    const check = async () => {
      const screen = await this.screen(pane);
      if (typeof pattern === 'string' ? screen.includes(pattern) : pattern.test(screen)) return screen;
      throw new Error(screen);
    };
    return until(check, `${pane} to show ${pattern}`);
  }

  /** The command line of a stand-in agent (src/standin) whose doings `events(name)` returns. */
  standinCommand(name, ...flags) {
    return shellJoin([process.execPath, join(ROOT, 'dist/standin.mjs'), '--log', this.#logOf(name), ...flags]);
  }

  /** Opens a stand-in agent, and waits until it is idle. */
  async standin(name, ...flags) {
    await this.open(name, '--command', this.standinCommand(name, ...flags));
    return this.untilTab(name, { state: 'idle' });
  }

  events(name) {
    return readJsonLines(this.#logOf(name));
  }

  /** Every prompt that the stand-in was submitted, in order. */
  prompts(name) {
    return this.events(name).flatMap(({ event, text }) => (event === 'turn_start' ? text : []));
  }

  #logOf(name) {
    return join(this.root, `${encodeURIComponent(name)}.jsonl`);
  }

  async daemon() {
    const status = await this.#askDaemon('daemon.status');
    return status ? { running: true, ...status } : JSON.parse((await this.run(['daemon', 'status', '--json'])).stdout);
  }

  /**
   * For polling and tidying up, which would otherwise take a third of the tests' processes. It resolves when the
   * connection has closed, and with nothing when no daemon answered.
   */
  #askDaemon(method, params = {}) {
    return new Promise((resolve) => {
      let answer = '';
      const socket = connect(`${this.env.CS_TMUX_SOCKET}.cs/daemon.sock`).setEncoding('utf8');
      const caller = { cwd: this.work, user: 'tester' };
      socket.write(`${JSON.stringify({ id: 'world', method, params, caller, protocol: 1 })}\n`);
      socket.on('data', (text) => {
        answer += text;
        if (answer.endsWith('\n') && method !== 'daemon.stop') socket.destroy();
      });
      socket
        .on('error', () => {})
        .on('close', () => resolve(answer.endsWith('\n') ? JSON.parse(answer).result : undefined));
    });
  }

  /** Kills the daemon with SIGKILL, and waits until its supervisor has started another. */
  async killDaemon() {
    const { pid } = await until(async () => {
      const status = await this.daemon();
      return status.pid && status;
    });
    process.kill(pid, 'SIGKILL');
    await until(async () => ![pid, null].includes((await this.daemon()).pid), 'the daemon to come back');
  }

  /** Ends the tmux server, and waits until it is gone. */
  async killServer() {
    await this.tmux('kill-server').catch(() => {});
    const refused = () =>
      new Promise((resolve) => {
        const probe = connect(this.socket, () => resolve(!probe.destroy())).on('error', () => resolve(true));
      });
    await until(refused, 'the tmux server to end');
  }

  async destroy() {
    await this.killServer();
    if (!(await this.#askDaemon('daemon.stop'))) await this.run(['daemon', 'stop']);
    // An agent that is ending may still write there.
    await until(() => rmSync(this.root, { recursive: true, force: true }) ?? true, `${this.root} to be removed`);
  }
}
