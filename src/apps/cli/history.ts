import { InvalidArgumentError } from 'commander';
import { MAX_HISTORY_TURNS } from '../../protocol/limits.js';
import type { TurnView } from '../../protocol/views.js';
import { type Command, clientOf, leaf, type Register, wholeNumber } from './support/command.js';
import { type OneTabOptions, TAB_NAME, theTab } from './support/naming.js';
import { harmless, note } from './support/output.js';
import { report } from './support/result.js';
import { durationOf, timeOf } from './support/times.js';

function turnCount(text: string): number {
  const count = wholeNumber(text);
  if (count >= 1 && count <= MAX_HISTORY_TURNS) return count;
  throw new InvalidArgumentError(`Use 1 to ${MAX_HISTORY_TURNS}.`);
}

function describe({ prompt, reply, outcome, started_at, finished_at, message }: TurnView): string {
  const facts = [timeOf(started_at), outcome, durationOf(started_at, finished_at), message ?? 'typed by hand'];
  const lines = [`## ${facts.join('  ')}`, prompt.replace(/^/gm, '> '), ...(reply ? ['', reply] : [])];
  return harmless(lines.join('\n'));
}

export const history: Register = (parent) =>
  leaf(parent, 'history [name]', {
    summary: "Print the last turns of an agent's conversation, whoever typed them",
    details: "It works after the agent has exited, too. The name may be a task's id, key or branch.",
    examples: ['cs history @@Worker', 'cs history @@Worker -n 1 --json'],
    remote: true,
  })
    .option(...TAB_NAME)
    .option('-n, --turns <count>', 'how many (default: 10)', turnCount)
    .action(async (given: string | undefined, options: OneTabOptions & { turns?: number }, command: Command) => {
      const name = theTab(options, given);
      const { turns, receiptsOnly } = await clientOf(command).call('history.read', { name, count: options.turns });
      report(options, { turns }, turns.map(describe).join('\n\n'));
      if (receiptsOnly) note(`cs cannot read the conversation of "${name}", so this is only what cs sent it`);
      else if (turns.length === 0 && !options.json) note('no turns yet');
    });
