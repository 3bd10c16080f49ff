import { CommanderError } from 'commander';
import { EXIT_CODES, toWireError } from '../../protocol/errors.js';
import { createProgram, shortcutProgram } from './program.js';
import { closeClients } from './support/command.js';
import { note } from './support/output.js';
import { expandPrefixes } from './support/prefixes.js';

function exitCodeFor(error: unknown): number {
  if (!(error instanceof CommanderError)) {
    const { kind, message } = toWireError(error);
    if (kind !== 'interrupted') note(message);
    return EXIT_CODES[kind];
  }
  if (error.exitCode === 0) return 0;
  if (error.code === 'commander.help') return EXIT_CODES.usage;
  const cause = error.message.replace(/^error: /, '').replace(/\.$/, '');
  const remedy =
    error.code === 'commander.unknownOption' ? 'see --help (text that starts with - goes after --)' : 'see --help';
  note(`${cause}; ${remedy}`);
  return EXIT_CODES.usage;
}

async function main(words: string[]): Promise<void> {
  const shortcut = shortcutProgram(words);
  try {
    const program = shortcut ?? createProgram();
    await program.parseAsync(expandPrefixes(words, program), { from: 'user' });
  } catch (error) {
    process.exitCode = exitCodeFor(error);
  }
  // These write straight to their descriptors, so there is nothing to flush.
  if (shortcut) process.exit();
  closeClients();
}

void main(process.argv.slice(2));
