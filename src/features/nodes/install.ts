import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { startTimer } from '../../base/system/async.js';
import { packageRoot, templatePath } from '../../base/system/installation.js';
import { CsError } from '../../protocol/errors.js';
import { diagnose, silent } from './diagnosis.js';
import { findGreeting } from './greeting.js';
import { installCommand, READY_TO_INSTALL } from './remote-command.js';
import { Ssh, type Target, timingFor } from './ssh.js';

function packageFiles() {
  const inside = (dir: string) =>
    readdirSync(join(packageRoot, dir), { recursive: true, encoding: 'utf8' }).map((name) => join(dir, name));
  return ['package.json', ...['bin', 'dist', 'templates'].flatMap(inside)].flatMap((path) => {
    // A code cache is valid only for this machine's Node.
    if (path.includes('.cache')) return [];
    const file = join(packageRoot, path);
    const stats = statSync(file);
    return stats.isFile() ? { path, mode: stats.mode, base64: readFileSync(file, 'base64') } : [];
  });
}

/** Copies this cs to a node, as a program for its Node, so that it needs neither npm nor tar. */
export async function install(target: Target, agent: string | undefined, signal: AbortSignal): Promise<void> {
  const program = `${readFileSync(templatePath('node', 'unpack.cjs'))}\nunpack(${JSON.stringify(packageFiles())});`;
  const timing = await timingFor(target);
  const ssh = new Ssh(target, installCommand(), agent, timing);
  const { stdin, stdout } = ssh.child;
  let failure: unknown;
  const giveUp = (error: unknown) => {
    failure ??= error;
    ssh.stop();
  };
  const timer = startTimer(timing.loginMs, () => giveUp(silent(target, timing.loginMs)));
  signal.addEventListener('abort', () => giveUp(signal.reason));

  let output = '';
  stdout.on('data', (chunk) => {
    output = output.slice(-200) + chunk;
    // A greeting here means that ssh ran a forced command, as it does for a guest.
    if (findGreeting(output))
      giveUp(new CsError('forbidden', `you are a guest on "${target.name}", and cannot install there; drop --install`));
    if (!output.includes(READY_TO_INSTALL) || stdin.writableEnded) return;
    clearTimeout(timer);
    stdin.end(program);
  });
  const ending = await ssh.ended;
  clearTimeout(timer);
  if (failure || ending.code !== 0 || !stdin.writableEnded) throw failure ?? diagnose(target, ending);
}
