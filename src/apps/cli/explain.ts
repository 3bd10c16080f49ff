import { writeFileSync } from 'node:fs';
import { CsError, errorCode } from '../../protocol/errors.js';
import { HOLDS } from '../../protocol/holds.js';
import { VERSION } from '../../protocol/version.js';
import { type Command, clientOf, leaf, type Register } from './support/command.js';
import { type OneTabOptions, TAB_NAME, theTab } from './support/naming.js';
import { note, table } from './support/output.js';
import { report } from './support/result.js';

function save(file: string, record: object): void {
  try {
    writeFileSync(file, `${JSON.stringify(record, null, 2)}\n`, { mode: 0o600 });
  } catch (error) {
    throw new CsError(
      'failed',
      `cannot write ${file} (${errorCode(error)}); name a file in a folder that you may write to`,
    );
  }
  note(`${file} has all that is on the screen, so read it before you share it`);
}

export const explain: Register = (parent) =>
  leaf(parent, 'explain [name]', {
    summary: "Show a tab's state, each signal behind it, and what would release its hold",
    examples: ['cs explain @@Worker'],
    remote: true,
  })
    .option(...TAB_NAME)
    .option('--save <file>', 'also store its screen and these signals, for a bug report or `cs profile check --screen`')
    .action(async (given: string | undefined, options: OneTabOptions & { save?: string }, command: Command) => {
      const name = theTab(options, given);
      const client = clientOf(command);
      const explanation = await client.call('queue.explain', { name });
      if (options.save !== undefined) {
        const observed = await client.call('profiles.observe', { name });
        save(options.save, {
          version: VERSION,
          agent: explanation.tab.agent,
          hold: explanation.hold,
          signals: explanation.signals,
          ...observed,
        });
      }
      const { tab, signals, hold, release } = explanation;
      report(options, explanation, [
        `${tab.name} is ${tab.state}, with ${tab.queue_depth} queued`,
        table(Object.entries(signals).map(([signal, value]) => [`  ${signal}`, value])),
        hold
          ? `Hold: ${hold}, as ${HOLDS[hold].cause}.\nTo release it, ${release}.`
          : 'No hold: a message goes at once.',
      ]);
    });
