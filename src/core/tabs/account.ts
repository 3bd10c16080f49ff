// Agents do not report their account, so tabs are matched by how they were started.
import { driverOf } from '../../agents/drivers.js';
import type { Profile } from '../../agents/profile.js';
import { programsOf } from './command-line.js';
import type { TabRecord } from './record.js';

const ACCOUNT_VARIABLE = /KEY|TOKEN|URL|PROVIDER|MODEL|PROFILE|HOME$|_DIR$/;

const agentOf = (record: TabRecord) => record.harness ?? record.conversation?.agent;

const variablesOf = ({ env, chosenEnv }: TabRecord) =>
  Object.entries(env)
    .filter(([name]) => ACCOUNT_VARIABLE.test(name) || chosenEnv?.includes(name))
    .sort();

/** A key that is equal for tabs which surely share a usage limit. A limit seen only on a screen has none. */
export function limitKeyOf(record: TabRecord, profiles: Profile[]): string | undefined {
  const profile = profiles.find(({ name }) => name === agentOf(record));
  if (!profile || !driverOf(profile) || record.adopted) return undefined;
  return JSON.stringify([profile.name, record.command, record.conversation?.argv, variablesOf(record)]);
}

/** A key that is equal for tabs which share a login, whatever their flags. */
export function loginOf(record: TabRecord): string {
  const program = record.harness ? programsOf(record.command ?? '')[0] : agentOf(record);
  return JSON.stringify([
    agentOf(record),
    program,
    variablesOf(record).filter(([name]) => ACCOUNT_VARIABLE.test(name)),
  ]);
}
