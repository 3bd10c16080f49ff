// `cs poke` and `cs ls` without flags, which scripts run in loops. bin/cs.cjs sends them here, past the parser.
import { Client } from '../../client/client.js';
import { sendPoke } from './poke.js';
import { fail } from './support/result.js';
import { showTabs } from './terminal/list.js';

async function run([command, ...words]: string[]): Promise<void> {
  const client = new Client();
  await (command === 'poke' ? sendPoke(client, words, {}) : showTabs(client, {}));
}

void run(process.argv.slice(2))
  .catch(fail)
  .finally(() => process.exit());
