// `cs poke`, `cs ask` and `cs ls` without flags, which scripts run in loops. bin/cs.cjs sends them here, past the parser.
import { Client } from '../../client/client.js';
import { sendAsk } from './ask.js';
import { sendPoke } from './poke.js';
import { overdue } from './support/deadline.js';
import { fail } from './support/result.js';
import { showTabs } from './terminal/list.js';

async function run([command, ...words]: string[]): Promise<void> {
  const client = new Client();
  if (command === 'poke') return sendPoke(client, words, {});
  return command === 'ask' ? sendAsk(client, words, {}) : showTabs(client, {});
}

void Promise.race([run(process.argv.slice(2)), overdue.then(fail)])
  .catch(fail)
  .finally(() => process.exit());
