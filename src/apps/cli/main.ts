import { CommanderError } from 'commander';
import { CsError } from '../../protocol/errors.js';
import { createProgram, shortcutProgram } from './program.js';
import { closeClients } from './support/command.js';
import { overdue, startDeadline } from './support/deadline.js';
import { isTerminal } from './support/output.js';
import { commandsNamed, expandPrefixes } from './support/prefixes.js';
import { fail, printResult } from './support/result.js';

const HINTS: Record<string, string> = {
  'commander.unknownOption': ' (text that starts with - goes after --)',
  'commander.excessArguments': ' (a value with spaces needs quotes)',
};

function usageError({ code, message }: CommanderError): CsError {
  if (code === 'commander.help') return new CsError('usage', 'no command is given; see --help');
  const cause = message.replace(/^error: /, '').replace(/\.$/, '');
  const [, word] = (code === 'commander.unknownCommand' && cause.match(/^unknown command '(.*)'/)) || [];
  const others = word ? commandsNamed(word, createProgram()).map((one) => `\`${one}\``) : [];
  if (others.length > 0) return new CsError('usage', `unknown command '${word}'; did you mean ${others.join(' or ')}?`);
  return new CsError('usage', `${cause}; see --help${HINTS[code] ?? ''}`);
}

async function main(words: string[]): Promise<void> {
  const shortcut = shortcutProgram(words);
  let hung = false;
  try {
    const program = shortcut ?? createProgram();
    program.hook('preAction', (_, command) => startDeadline(command.getOptionValue('timeout')));
    const cutOff = overdue.then((cause) => {
      hung = true;
      throw cause;
    });
    await Promise.race([program.parseAsync(expandPrefixes(words, program), { from: 'user' }), cutOff]);
  } catch (error) {
    if (!(error instanceof CommanderError)) fail(error);
    // With no command, the help has been printed.
    else if (error.exitCode !== 0) fail(usageError(error), { quietly: error.code === 'commander.help' });
  }
  // Searches the words, since the parser may have stopped before it reached --json.
  printResult(words.slice(0, words.includes('--') ? words.indexOf('--') : undefined).includes('--json'));
  // Commands write straight to their descriptors, so there is nothing to flush.
  if (shortcut || hung) process.exit();
  closeClients();
  // A daemon that is slow to start would keep the process.
  void overdue.then(() => process.exit());
}

void main(process.argv.length === 2 && isTerminal(1) ? ['status'] : process.argv.slice(2));
