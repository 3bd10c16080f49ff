import { HOLDS } from '../../protocol/holds.js';
import { type Command, type CommonOptions, clientOf, leaf, type Register } from './support/command.js';
import { table } from './support/output.js';
import { report } from './support/result.js';

export const explain: Register = (parent) =>
  leaf(parent, 'explain <name>', {
    summary: "Show a tab's state, each signal behind it, and what would release its hold",
    examples: ['cs explain @@Worker'],
    remote: true,
  }).action(async (name: string, options: CommonOptions, command: Command) => {
    const explanation = await clientOf(command).call('queue.explain', { name });
    const { tab, signals, hold, release } = explanation;
    report(options, explanation, [
      `${tab.name} is ${tab.state}, with ${tab.queue_depth} queued`,
      table(Object.entries(signals).map(([signal, value]) => [`  ${signal}`, value])),
      hold ? `Hold: ${hold}, as ${HOLDS[hold].cause}.\nTo release it, ${release}.` : 'No hold: a message goes at once.',
    ]);
  });
