// A person's terminal: a pane of a second tmux server, which a test types into and reads, popups included.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { until } from './world.mjs';

export class Terminal {
  /** Runs `argv` in the world's workspace and environment. Call `close()` when done. */
  static async open(world, argv, { columns = 80, rows = 24, env = {} } = {}) {
    const terminal = new Terminal(world, env);
    const config = join(terminal.dir, 'conf');
    writeFileSync(config, 'set -g status off\nset -g remain-on-exit on\nset -g default-terminal tmux-256color\n');
    const size = ['-x', String(columns), '-y', String(rows)];
    await terminal.tmux(
      '-f',
      config,
      'new-session',
      '-d',
      ...size,
      '--',
      'env',
      '-u',
      'TMUX',
      '-u',
      'TMUX_PANE',
      ...argv,
    );
    return terminal;
  }

  constructor(world, env) {
    this.world = world;
    this.dir = mkdtempSync('/tmp/cs-term-');
    this.options = { cwd: world.work, env: { ...world.env, ...env }, extendEnv: false, stdin: 'ignore' };
  }

  async tmux(...args) {
    return (await execa('tmux', ['-u', '-S', join(this.dir, 'tmux'), ...args], this.options)).stdout;
  }

  /** Keys by tmux's names: `Enter`, `M-Enter`, `C-s`, `Down`, `1`. */
  press(...keys) {
    return this.tmux('send-keys', ...keys);
  }

  /** Exactly these bytes, as if typed. */
  type(text) {
    return this.#send(text, '-r');
  }

  /** As a terminal pastes: bracketed, with carriage returns for newlines. */
  paste(text) {
    return this.#send(text, '-p');
  }

  async #send(text, flag) {
    const file = join(this.dir, 'input');
    writeFileSync(file, text);
    // tmux 3.7 alters control characters unless given -S, which older versions refuse.
    this.exact ??= /\[-\w*S/.test(await this.tmux('list-commands', 'paste-buffer')) ? ['-S'] : [];
    await this.tmux(
      'load-buffer',
      file,
      ';',
      'if',
      '-F',
      '#{pane_dead}',
      '',
      ['paste-buffer', '-d', flag, ...this.exact].join(' '),
    );
  }

  screen({ ansi = false } = {}) {
    return this.tmux('capture-pane', '-p', ...(ansi ? ['-e', '-N'] : []));
  }

  /** Waits until the screen shows a string or matches a pattern, and returns it. */
  shows(pattern) {
    return this.#untilScreen(pattern, true);
  }

  hides(pattern) {
    return this.#untilScreen(pattern, false);
  }

  #untilScreen(pattern, wanted) {
    const check = async () => {
      const screen = await this.screen();
      if ((typeof pattern === 'string' ? screen.includes(pattern) : pattern.test(screen)) === wanted)
        return `${screen}\n`;
      throw new Error(screen);
    };
    return until(check, `the terminal to ${wanted ? 'show' : 'hide'} ${pattern}`);
  }

  /** For an attached client, it waits until the world's tmux knows the new size. */
  async resize(columns, rows) {
    await this.tmux('resize-window', '-x', String(columns), '-y', String(rows));
    const sizes = () => this.world.tmux('list-clients', '-F', '#{client_name} #{client_width}x#{client_height}');
    if (this.name)
      await until(async () => (await sizes()).includes(`${this.name} ${columns}x${rows}`), 'the client to be resized');
  }

  async close() {
    await this.tmux('kill-server').catch(() => {});
    rmSync(this.dir, { recursive: true, force: true });
  }
}

/** A terminal attached to the world's tmux server, showing the pane `target`. Its `name` is the tmux client's. */
export async function attachClient(world, target, options = {}) {
  const attach = ['select-window', '-t', target, '\\;', 'attach-session', '-t', target];
  const terminal = await Terminal.open(world, ['tmux', '-u', '-S', world.socket, ...attach], options);
  terminal.name = await terminal.tmux('display-message', '-p', '#{pane_tty}');
  const attached = async () => (await world.tmux('list-clients', '-F', '#{client_name}')).split('\n');
  await until(async () => (await attached()).includes(terminal.name), 'the client to attach');
  return terminal;
}
