import { parseJson } from '../../base/system/expected.js';
import type { Client } from '../../client/client.js';
import { CsError } from '../../protocol/errors.js';
import { MAX_MESSAGE_BYTES } from '../../protocol/limits.js';
import type { Observed, Trial } from '../../protocol/methods/profiles.js';
import { LEARNING_PROMPT, PROBE } from '../../protocol/text.js';
import { type Command, clientOf, giveUpSignal, group, leaf, type Register } from './support/command.js';
import { readTextFile } from './support/input.js';
import { type OneTabOptions, onlyOneTab, TAB_NAME, tabIfAny, theTab } from './support/naming.js';
import { note, table } from './support/output.js';
import { fail, report } from './support/result.js';

interface Options extends OneTabOptions {
  yes?: boolean;
  screen?: string;
  command?: string;
}

async function agrees(): Promise<boolean> {
  if (!process.stdin.isTTY)
    throw new CsError('usage', 'there is no terminal to ask on, so nothing was typed; pass --yes');
  const { createInterface } = await import('node:readline/promises');
  const reader = createInterface({ input: process.stdin, output: process.stderr });
  return reader
    .question('Go on? [y/N] ')
    .then(
      (answer) => /^y/i.test(answer),
      () => false,
    )
    .finally(() => reader.close());
}

async function learn(profile: string, tab: string | undefined, options: Options, command: Command): Promise<void> {
  const client = clientOf(command);
  const request = { profile, name: theTab(options, tab) };
  note(`this types "${PROBE}" in "${request.name}" and erases it, and sends one prompt: "${LEARNING_PROMPT}"`);
  if (!options.yes) {
    await client.call('profiles.learn', { ...request, tryOnly: true });
    if (!(await agrees())) throw new CsError('failed', 'nothing was typed');
  }
  const signal = giveUpSignal({}, '');
  const learned = await client.call('profiles.learn', request, { signal, onEvent: ({ step }) => note(step) });
  report(options, { name: profile, ...learned }, learned.toml);
  note(`added [agents.${profile}] to ${learned.file}`);
}

async function trialsOf(
  profile: string,
  { tabName, screen, command = profile }: Options,
  client: Client,
): Promise<Trial[]> {
  if (screen !== undefined) {
    const observed = parseJson<Observed>(
      await readTextFile(screen, MAX_MESSAGE_BYTES, 'name a file from `cs explain --save`'),
    );
    if (!observed?.cursor)
      throw new CsError('usage', `${screen} is no saved screen; make one with \`cs explain NAME --save FILE\``);
    return (await client.call('profiles.checkScreen', { profile, observed })).trials;
  }
  const signal = giveUpSignal({}, '');
  if (tabName !== undefined)
    return (await client.call('profiles.check', { profile, name: tabName }, { signal })).trials;
  await client.call('profiles.show', { profile });
  const { tab } = await client.call('tabs.new', {
    command,
    group: 'checks',
    callerEnv: process.env as Record<string, string>,
  });
  try {
    return (await client.call('profiles.check', { profile, name: tab.session_id }, { signal })).trials;
  } finally {
    await client.call('tabs.close', { selector: { name: tab.session_id } });
  }
}

export const profile: Register = (parent) => {
  const profile = group(parent, 'profile', {
    summary: 'See, learn and check what cs knows of each agent',
    remote: true,
  });

  leaf(profile, 'list', { summary: 'List the profiles', remote: true }).action(
    async (options: Options, command: Command) => {
      const { profiles } = await clientOf(command).call('profiles.list', {});
      const rows = profiles.map(({ name, source, tested, gate, replies }) => [
        name,
        source,
        tested ?? '-',
        gate,
        replies,
      ]);
      report(options, profiles, table([['NAME', 'SOURCE', 'TESTED', 'GATE', 'REPLIES'], ...rows]));
    },
  );

  leaf(profile, 'show <profile>', {
    summary: 'Print a profile whole, as the config would have it',
    remote: true,
  }).action(async (name: string, options: Options, command: Command) => {
    const { settings, toml } = await clientOf(command).call('profiles.show', { profile: name });
    report(options, { name, ...settings }, toml);
  });

  leaf(profile, 'learn <profile> [name]', {
    summary: 'Learn an agent that sits idle with an empty composer, and add its profile to the config',
    details: 'It types and erases a probe, and sends one short prompt. It refuses an agent that it cannot make safe.',
    examples: ['cs profile learn cline -t helper'],
    remote: true,
  })
    .option(...TAB_NAME)
    .option('--yes', 'do not ask first')
    .action(learn);

  leaf(profile, 'check <profile> [name]', {
    summary: 'Try a profile on the installed agent, and name the rule that fails',
    details: 'It opens the agent in a tab for the while, types and erases probes, and sends no prompt.',
    examples: ['cs profile check claude', 'cs profile check claude --screen held.json'],
    remote: true,
  })
    .option('-t, --tab-name <name>', 'try it on the idle agent in that tab instead', onlyOneTab)
    .option('--command <line>', "what starts the agent (default: the profile's name)")
    .option('--screen <file>', 'try it on a screen from `cs explain --save` instead')
    .action(async (name: string, tab: string | undefined, options: Options, command: Command) => {
      const trials = await trialsOf(name, { ...options, tabName: tabIfAny(options, tab) }, clientOf(command));
      report(options, { name, trials }, table(trials.map(({ step, rule }) => [rule ? 'FAILS' : 'ok', step])));
      for (const { rule, detail } of trials.filter((trial) => trial.rule))
        fail(new CsError('failed', `agents.${name}.${rule} fails: ${detail}; add a rule for it to the config`));
    });
};
