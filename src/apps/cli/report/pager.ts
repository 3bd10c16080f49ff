import { errorCode } from '../../../protocol/errors.js';
import { write } from '../support/output.js';

export interface Printer {
  /** Resolves when there is room for more, with whether anyone is still reading. */
  print(rows: string[]): Promise<boolean>;
  end(): Promise<void>;
}

const textOf = (rows: string[]) => (rows.length > 0 ? `${rows.join('\n')}\n` : '');

export const plainPrinter: Printer = {
  async print(rows) {
    write(textOf(rows));
    return true;
  },
  async end() {},
};

/** `$PAGER`, or else `less`. Where neither is there, `cat` stands in. */
export async function openPager(): Promise<Printer> {
  const { spawn } = await import('node:child_process');
  const command = process.env.PAGER ?? 'less';
  const script = `if command -v "\${1%% *}" >/dev/null; then eval "$1"; else exec cat; fi`;
  const env = { LESS: 'FRX', ...process.env };
  const pager = spawn('/bin/sh', ['-c', script, 'sh', command.trim()], { stdio: ['pipe', 'inherit', 'inherit'], env });
  const closed = new Promise((resolve) => pager.once('close', resolve));
  // Leaves Ctrl-C to the pager: exiting first would give the shell a terminal that is still in use.
  process.on('SIGINT', () => {});
  pager.stdin.on('error', (error) => {
    if (errorCode(error) !== 'EPIPE') throw error;
  });
  return {
    print: (rows) => new Promise((resolve) => pager.stdin.write(textOf(rows), (error) => resolve(!error))),
    async end() {
      pager.stdin.end();
      await closed;
    },
  };
}
