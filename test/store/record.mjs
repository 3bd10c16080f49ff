// usage: node test/store/record.mjs >test/fixtures/state-FORMAT.json
// Makes one of everything that cs stores, ends it as a power cut would, and prints the files. Run it once for each format.
import { cpSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { inDatabase } from '../support/database.mjs';
import { connectedClient } from '../support/socket-client.mjs';
import { until, World } from '../support/world.mjs';
import { dump, placesOf } from './fixture.mjs';

const world = new World();
const team = 'team_name = "crew"\n[[members]]\nhandle = "build"\nis_lead = true\n';
await world.cs('t', 'team', 'new', 'crew', '--config', world.file('team.toml', team));
await world.cs('t', 'exec', '-t', '@@build', 'echo "built 日本語"');
await world.standin('agent');
await world.cs('ask', 'agent', '--dedupe-key', 'first', '[[say An answer.]]');
await world.cs('poke', 'agent', '--wait', '[[ask Proceed?]]');
await world.untilTab('agent', { state: 'blocked' });
await world.cs('poke', 'agent', 'waiting\nin line');
const client = await connectedClient(world);
await client.call('prompt.submit', { name: 'agent', text: 'from Rich Prompt' });
await client.call('drafts.open', { name: 'agent' });
world.file('work/Drafts/agent/draft.md', 'half a thought');
await execa('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-C', 'guest', '-f', join(world.root, 'key')]);
await world.cs('share', 'guest', 'visitor', '--key', join(world.root, 'key.pub'));
await world.cs('share', 'grant', 'visitor', '-t', 'agent', '--access', 'view');
const survey = world.run(['t', 'survey', '-t', 'agent', '--park', '--option', 'Yes', 'Ship it?']);
await until(async () => (await world.json('inbox')).length === 1);

const { state_dir } = await world.daemon();
const places = Object.entries(placesOf(world, state_dir));
const portable = (text) => places.reduce((result, [name, place]) => result.replaceAll(place, name), text);
const files = [state_dir, world.work]
  .flatMap((dir) => readdirSync(dir, { recursive: true }).map((name) => join(dir, name)))
  .filter((file) => statSync(file).isFile() && !/messages\.db|\/owner\//.test(file))
  .map((file) => [portable(file), portable(readFileSync(file, 'utf8'))]);
const copy = join(world.root, 'copy');
cpSync(state_dir, copy, { recursive: true });
const database = inDatabase(copy, dump).map(portable);
console.log(JSON.stringify({ recordedAt: Date.now(), files: Object.fromEntries(files), database }, null, 2));

survey.kill();
client.close();
await world.destroy();
