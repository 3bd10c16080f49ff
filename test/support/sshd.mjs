// A real sshd on 127.0.0.1 with throwaway keys, whose logins land in a world: its home, its tmux server.
import { once } from 'node:events';
import { appendFileSync, existsSync, mkdirSync, readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { quote, join as shellJoin } from 'shlex';
import { CS, until } from './world.mjs';

/** The `command` of a node that runs this checkout. */
export const THIS_CS = shellJoin([process.execPath, CS]);

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server.address().port;
}

async function freePort() {
  const server = createServer();
  const port = await listen(server);
  await once(server.close(), 'close');
  return port;
}

/** sshd wants a terminal to be in the group `tty`. Where a new one is not, it is shown our own group under that name. */
async function ableToMakeTerminals() {
  const mounts = existsSync('/proc/mounts') ? readFileSync('/proc/mounts', 'utf8') : '';
  if (!/ \/dev\/pts devpts (?!.*gid=)/.test(mounts)) return [];
  const under = [`--map-user=${process.getuid()}`, '--map-group=tty'];
  return (await execa('unshare', [...under, 'true'], { reject: false })).failed ? [] : ['unshare', ...under];
}

/** Who logs in, and what sshd must be run under for that. */
async function account() {
  if (process.getuid() !== 0) return { user: userInfo().username, under: await ableToMakeTerminals() };
  const map = existsSync('/proc/self/uid_map') ? readFileSync('/proc/self/uid_map', 'utf8') : '';
  const [, outside] = map.match(/^\s*0\s+([1-9]\d*)\s+1\s*$/) ?? [];
  // The lab makes an ordinary user root in name only, and sshd would try to use root's powers.
  if (outside)
    return { user: (await execa('id', ['-nu', outside])).stdout, under: ['unshare', `--map-user=${outside}`] };
  if (process.platform === 'linux') mkdirSync('/run/sshd', { recursive: true, mode: 0o755 });
  return { user: userInfo().username, under: [] };
}

export class Sshd {
  /** `extra` are lines for its config. */
  static async start(world, extra = []) {
    const sshd = new Sshd(world);
    await sshd.#start(extra);
    return sshd;
  }

  constructor(world) {
    this.world = world;
    this.dir = dirname(world.file('ssh/authorized_keys', ''));
  }

  async #start(extra) {
    const { world, dir } = this;
    const { user, under } = await account();
    this.user = user;
    const [host, owner] = await Promise.all([this.newKey('host'), this.newKey('owner')]);
    this.authorize(owner.text);
    world.file('ssh/known_hosts', `test-node ${host.text}\n`);
    // As on a real machine, only a login has the user's PATH.
    const { PATH, TERM: _, ...env } = world.env;
    world.file(join(world.home, '.bash_profile'), `export PATH=${quote(`${dirname(process.execPath)}:${PATH}`)}\n`);
    const settings = [
      ...extra,
      ...['ListenAddress 127.0.0.1', `HostKey ${host.file}`, `AuthorizedKeysFile ${dir}/authorized_keys`],
      ...['PidFile none', 'UsePAM no', 'StrictModes no', 'PermitUserRC no', 'PermitRootLogin prohibit-password'],
      ...['PasswordAuthentication no', 'KbdInteractiveAuthentication no'],
      `SetEnv ${Object.entries(env)
        .map(([name, value]) => `"${name}=${value}"`)
        .join(' ')}`,
    ];
    const config = world.file('ssh/sshd_config', `${settings.join('\n')}\n`);
    // Another test may take the port between its being found and sshd's binding it.
    for (let log = ''; !log.includes('Server listening'); ) {
      log = '';
      this.port = await freePort();
      const [program, ...args] = [...under, '/usr/sbin/sshd', '-D', '-e', '-f', config, '-p', String(this.port)];
      this.process = execa(program, args, { reject: false, buffer: false, stdin: 'ignore', stdout: 'ignore' });
      this.process.stderr.on('data', (text) => {
        log += text;
      });
      await until(() => /Server listening|Address already in use/.test(log) || this.process.stderr.readableEnded);
      if (!/Server listening|Address already in use/.test(log)) throw new Error(`sshd did not start: ${log}`);
    }
  }

  /** Makes a key pair. `file` is the private half, and `text` the public one. */
  async newKey(name) {
    const file = join(this.dir, name);
    await execa('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-C', name, '-f', file]);
    return { file, text: readFileSync(`${file}.pub`, 'utf8').trim() };
  }

  authorize(line) {
    appendFileSync(join(this.dir, 'authorized_keys'), `${line}\n`);
  }

  /** Makes a guest of this world, the way an owner would. */
  async addGuest(name) {
    const { file } = await this.newKey(name);
    this.authorize(await this.world.cs('share', 'guest', name, '--key', `${file}.pub`));
  }

  /** ssh's arguments for the destination `box`. They keep the account's own config, keys and known hosts out of it. */
  args({ key = 'owner', port = this.port, knownHosts = join(this.dir, 'known_hosts') } = {}) {
    const settings = [
      ...['Host box', 'HostName 127.0.0.1', `Port ${port}`, `User ${this.user}`, 'HostKeyAlias test-node'],
      ...[`IdentityFile ${join(this.dir, key)}`, 'IdentitiesOnly yes', 'IdentityAgent none'],
      ...[`UserKnownHostsFile ${knownHosts}`, 'GlobalKnownHostsFile /dev/null'],
    ];
    this.configs = (this.configs ?? 0) + 1;
    return ['-F', this.world.file(`ssh/config-${this.configs}`, `${settings.join('\n')}\n`)];
  }

  /** The flags of `cs node add`. The options are those of `args`. */
  flags(options) {
    return ['--ssh', 'box', ...this.args(options).map((arg) => `--ssh-arg=${arg}`)];
  }

  /** Adds this machine, running this checkout, as a node of `caller`. */
  addTo(caller, name, options) {
    return caller.cs('node', 'add', name, ...this.flags(options), '--command', THIS_CS);
  }

  async stop() {
    const ended = once(this.process, 'exit');
    if (this.process.kill()) await ended;
    this.process.stderr.destroy();
  }
}

/** The network between ssh and a test's own sshd, which the test can break. */
export class Cable {
  static async to(sshd) {
    const cable = new Cable(sshd.port);
    cable.port = await listen(cable.server);
    return cable;
  }

  /** `up`; `down`, which hangs up on each caller; or `silent`, which answers none. */
  state = 'up';
  tries = 0;
  #pairs = new Set();

  constructor(port) {
    this.server = createServer({ noDelay: true }, (near) => {
      this.tries++;
      near.on('error', () => {});
      if (this.state === 'down') return near.destroy();
      const far = this.state === 'up' ? connect({ port, host: '127.0.0.1', noDelay: true }) : undefined;
      far?.on('error', () => near.destroy());
      if (far) near.pipe(far).pipe(near);
      this.#pairs.add({ near, far });
    });
  }

  /** From now on, what the node says on the open connections is lost. */
  loseAnswers() {
    for (const { near, far } of this.#pairs) far?.unpipe(near).resume();
  }

  /** Ends the open connections. With `unnoticed`, the node's side of each stays open, as when a laptop sleeps. */
  cut({ unnoticed = false, state = 'up' } = {}) {
    this.state = state;
    for (const { near, far } of this.#pairs) {
      near.unpipe().destroy();
      if (!unnoticed) far?.destroy();
    }
  }

  close() {
    this.cut();
    this.server.close();
  }
}
