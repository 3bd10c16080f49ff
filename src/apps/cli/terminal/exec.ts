import { CsError, isCsError } from '../../../protocol/errors.js';
import type { ExecProgress } from '../../../protocol/methods/exec.js';
import {
  type BlockingOptions,
  type Command,
  clientOf,
  giveUpSignal,
  leaf,
  type Register,
  withBlocking,
} from '../support/command.js';
import { allowForTidying, answerWithinMs } from '../support/deadline.js';
import { readStdinText } from '../support/input.js';
import { type OneTabOptions, TAB_NAME, theTab } from '../support/naming.js';
import { exitWhenUnread } from '../support/output.js';
import { report } from '../support/result.js';
import { printText } from './log.js';

interface Options extends OneTabOptions, BlockingOptions {
  killOnTimeout?: boolean;
}

/** The most that the daemon takes to stop a command. */
const STOPPING_MS = 4000;
/** As a shell has it for SIGPIPE. The command's own code is not known yet, so 0 could be false. */
const BROKEN_PIPE = 141;

export const exec: Register = (parent) =>
  withBlocking(
    leaf(parent, 'exec <command...>', {
      summary: "Run a command in a tab's shell, stream its output, and exit with its code",
      details:
        'It exits 125 if the command could not be run. Ctrl-C is passed on; a timeout leaves the command running. A command of - is read from standard input.',
      examples: [
        "cs t exec build 'cd web && npm test'",
        'cs t exec -t build --timeout 5m --kill-on-timeout -- make -j4',
      ],
      remote: true,
    })
      .usage('[options] (<name> | -t <name>) <command...>')
      .option(...TAB_NAME),
  )
    .option('--kill-on-timeout', 'at the timeout, press Ctrl-C, and then kill what goes on')
    .action(async (given: string[], options: Options, self: Command) => {
      const namesTab = options.tabName === undefined && given.length > 1;
      const [name, words] = [theTab(options, namesTab ? given[0] : undefined), given.slice(namesTab ? 1 : 0)];
      const { timeout: timeoutMs, maxHold: maxHoldMs, json } = options;
      if (options.killOnTimeout && timeoutMs === undefined)
        throw new CsError('usage', '--kill-on-timeout needs a time; pass --timeout too');
      const command = words.join(' ') === '-' ? await readStdinText() : words.join(' ');
      const client = clientOf(self);
      let last: ExecProgress | undefined;
      const onEvent = (progress: ExecProgress) => {
        last = progress;
        printText(progress);
      };
      const request = { name, command, timeoutMs, maxHoldMs, stream: !json };
      const params = () => ({ ...request, answerWithinMs: answerWithinMs(), fromByte: last?.nextByte });
      const interrupt = (id: string) => {
        allowForTidying(STOPPING_MS);
        return client.call('shell.interrupt', { name, exec: id });
      };
      const signal = giveUpSignal({}, '');
      // This process does the killing, so it must last until the timeout.
      if (!options.killOnTimeout) exitWhenUnread(BROKEN_PIPE);

      const result = await client.call('shell.exec', params, { onEvent, signal }).catch(async (error) => {
        if (last && signal.aborted) await interrupt(last.exec);
        // Uses its own error kind, since exit 1 would look like the command's exit code.
        throw !last && isCsError(error, 'no-match') ? new CsError('not-run', error.problem, error.remedy) : error;
      });
      exitWhenUnread(undefined);
      const { exec: id, tabId: _, startByte, ...shown } = result;
      report(options, shown.truncated ? { ...shown, startByte } : shown, result.pending);
      if (result.exitCode !== null) {
        process.exitCode = result.exitCode;
        return;
      }
      const stopped = options.killOnTimeout && (await interrupt(id)).ended;
      const fate = stopped
        ? 'the command was stopped'
        : 'the command is still running; `cs terminal keys` with C-c stops it';
      throw new CsError('timeout', `timed out after ${(timeoutMs ?? 0) / 1000} s; ${fate}`);
    });
