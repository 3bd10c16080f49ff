import { createInterface } from 'node:readline';
import { execa } from 'execa';
import { until } from '../support/index.js';
import { THIS_CS } from '../support/sshd.mjs';

/** A link with no `cs` at this end, so that only the daemon at the far end decides. Call `close()` when done. */
export async function rawLink(sshd, key) {
  const ssh = execa('ssh', [...sshd.args({ key }), '-o', 'BatchMode=yes', 'box', `${THIS_CS} link`], {
    reject: false,
    buffer: false,
  });
  const frames = [];
  let greeted = false;
  let count = 0;
  createInterface(ssh.stdout).on('line', (line) => {
    if (greeted) frames.push(JSON.parse(line));
    greeted ||= line.startsWith('cs-tmux link');
  });
  await until(() => greeted, `the greeting for ${key}`);

  const write = (frame) => ssh.stdin.write(`${JSON.stringify(frame)}\n`);
  const answers = (id) => frames.filter((frame) => frame.id === id);

  /** `more` replaces parts of the request. */
  function start(method, params, more = {}) {
    const request = { id: `r${++count}`, method, params, protocol: 1, caller: { cwd: '/', user: key }, ...more };
    frames.splice(0, frames.length, ...frames.filter(({ id }) => id !== request.id));
    write(request);
    return request.id;
  }

  /** The first frame that answers: a result, an error or an event. A call that goes on is then cancelled. */
  async function first(method, params, more = {}) {
    const id = start(method, params, more);
    const frame = await until(() => answers(id)[0], `an answer to ${method}`);
    if ('event' in frame && method !== 'shell.exec') write({ cancel: id });
    return method === 'shell.exec' ? until(() => answers(id).find((one) => !('event' in one))) : frame;
  }

  async function call(method, params = {}, more = {}) {
    const { result, error } = await first(method, params, more);
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }

  return { ssh, write, start, answers, first, call, close: () => void ssh.kill() };
}
