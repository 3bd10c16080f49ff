import { runInNewContext } from 'node:vm';
import stripAnsi from 'strip-ansi';
import { textOf } from '../../agents/screen.js';
import { CsError } from '../../protocol/errors.js';
import type { Snapshot } from '../tabs/snapshot.js';
import type { Tab } from '../tabs/tab.js';
import type { InputTracker } from './delivery/input-tracker.js';

const READ_BYTES = 1024 * 1024;
/** Kept from one read to the next, for a match that spans them. */
const OVERLAP = 4096;
const COMMAND_LINE = /\x1b\]133;A;cs=1\x07.*?(\x1b\]133;C;cs=1\x07|$)/gs;
const PROMPT_START = '\x1b]133;A;cs=1\x07';

export function compilePattern(source: string): (text: string) => boolean {
  let pattern: RegExp;
  try {
    pattern = new RegExp(source, 'm');
  } catch (error) {
    throw new CsError('usage', `--match: ${(error as Error).message}; correct the regular expression`);
  }
  return (text) => {
    try {
      // A pattern that backtracks without end would stop every queue.
      return runInNewContext('pattern.test(text)', { pattern, text }, { timeout: 1000 });
    } catch {
      throw new CsError('usage', '--match took over a second on this output; simplify the regular expression');
    }
  };
}

/** Searches what a tab prints after `cs`'s last write to it, so that a quick command cannot beat the wait. */
export class OutputSearch {
  private offset: number;
  private carried: string;
  private readonly decoder = new TextDecoder();
  private readonly sinceWrite: boolean;

  constructor(
    private readonly tab: Tab,
    { lastWrite }: InputTracker,
    private readonly matches: (text: string) => boolean,
  ) {
    this.sinceWrite = lastWrite !== undefined;
    this.offset = lastWrite?.logOffset ?? tab.log.extent().end;
    this.carried = lastWrite?.atPrompt ? PROMPT_START : '';
  }

  found({ agent, observation, pane }: Snapshot): boolean {
    // An agent draws with the cursor, so its log does not read as text.
    const onScreen = agent || pane.alternateScreen || !this.sinceWrite || !this.tab.record.logged;
    if (onScreen && this.matches(textOf(observation.screen.rows))) return true;
    for (const end = this.tab.log.extent().end; this.offset < end; ) {
      const { start, bytes } = this.tab.log.read(this.offset, READ_BYTES);
      if (bytes.length === 0) break;
      this.offset = start + bytes.length;
      const raw = this.carried + this.decoder.decode(bytes, { stream: true });
      // The echo of a command is not something that it printed.
      const printed = raw.replace(COMMAND_LINE, '');
      const onCommandLine = raw.lastIndexOf(PROMPT_START) > raw.lastIndexOf('\x1b]133;C;cs=1\x07');
      this.carried = onCommandLine ? PROMPT_START + raw.slice(-16) : printed.slice(-OVERLAP);
      if (this.matches(stripAnsi(printed).replaceAll('\r', ''))) return true;
    }
    return false;
  }
}
