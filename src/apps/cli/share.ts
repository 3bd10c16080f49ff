import { createReadStream } from 'node:fs';
import { Option } from 'commander';
import { CsError, errorCode } from '../../protocol/errors.js';
import type { Access, GuestView } from '../../protocol/methods/nodes.js';
import { type Command, type CommonOptions, clientOf, group, leaf, type Register } from './support/command.js';
import { decodeText, readStdin } from './support/input.js';
import { filterOf, type SelectorOptions, selectorOf, withSelector } from './support/naming.js';
import { note, table } from './support/output.js';
import { report } from './support/result.js';

/** Far more than any key. A longer file is cut here, and then refused as no key. */
const LONGEST_KEY_FILE = 64 * 1024;

async function readKey(file: string): Promise<string> {
  if (file === '-') return decodeText(await readStdin(undefined, 'pass one public key'), 'standard input');
  const chunks = await createReadStream(file, { end: LONGEST_KEY_FILE })
    .toArray()
    .catch((error) => {
      throw new CsError('failed', `cannot read ${file} (${errorCode(error)}); name the guest's public key file`);
    });
  return decodeText(Buffer.concat(chunks), file);
}

function listing(guests: GuestView[]): string {
  const rowsOf = ({ name, grants }: GuestView) =>
    grants.length === 0
      ? [[name, '-', '-', '-']]
      : grants.map(({ tab, access, workspace }) => [name, tab, access, workspace]);
  return table([['GUEST', 'TAB', 'ACCESS', 'WORKSPACE'], ...guests.flatMap(rowsOf)]);
}

export const share: Register = (parent) => {
  const share = group(parent, 'share', { summary: 'Let other people view or drive some of your tabs, over ssh' });

  leaf(share, 'guest <guest>', {
    summary: 'Add a guest, and print the authorized_keys line that admits their key to cs alone',
    details: 'A guest sees nothing until a tab is granted.',
    examples: ['cs share guest reviewer --key reviewer.pub >> ~/.ssh/authorized_keys'],
  })
    .requiredOption('--key <file>', 'their public key (- for standard input)')
    .action(async (name: string, options: CommonOptions & { key: string }, self: Command) => {
      const added = await clientOf(self).call('share.guest', { name, key: await readKey(options.key) });
      report(options, added, added.line);
    });

  withSelector(
    leaf(share, 'grant <guest> [names...]', {
      summary: 'Share tabs with a guest',
      details: "A group means the tabs that are in it now. Edit on a shell or an agent is your account's shell.",
      examples: ['cs share grant reviewer -t build --access view'],
    }),
  )
    .addOption(
      new Option('--access <level>', 'view lists and reads; edit also writes, execs, restarts and terminates')
        .choices(['view', 'edit'])
        .makeOptionMandatory(),
    )
    .action(async (name: string, names: string[], options: SelectorOptions & { access: Access }, self: Command) => {
      const request = { name, selector: selectorOf(options, names), access: options.access };
      const guest = await clientOf(self).call('share.grant', request);
      report(options, guest, listing([guest]));
    });

  withSelector(
    leaf(share, 'revoke <guest> [names...]', {
      summary: 'Take back those tabs, or with no selector all',
      details: "The guest's running commands on them end, and their waiting messages are cancelled.",
    }),
  ).action(async (name: string, names: string[], options: SelectorOptions, self: Command) => {
    const selector = filterOf(options, names);
    const guest = await clientOf(self).call('share.revoke', { name, selector });
    report(options, guest, listing([guest]));
  });

  leaf(share, 'remove <guest>', { summary: 'Forget a guest, whose keys then admit them to nothing' }).action(
    async (name: string, options: CommonOptions, self: Command) => {
      report(options, await clientOf(self).call('share.remove', { name }), name);
      note(`the lines that end in cs-guest-${name} can now be deleted from authorized_keys`);
    },
  );

  leaf(share, 'list', { summary: 'List the guests and what each is granted' }).action(
    async (options: CommonOptions, self: Command) => {
      const guests = await clientOf(self).call('share.list', {});
      report(options, guests, guests.length > 0 ? listing(guests) : []);
      if (guests.length === 0 && !options.json) note('no guests; `cs share guest` adds one');
    },
  );

  leaf(share, 'log', { summary: 'List the changes that guests asked for' }).action(
    async (options: CommonOptions, self: Command) => {
      const actions = await clientOf(self).call('share.log', {});
      const rows = actions.map(({ at, guest, method, tabs }) => [at, guest, method, tabs.join(', ')]);
      report(options, actions, rows.length > 0 ? table([['TIME', 'GUEST', 'ACTION', 'TABS'], ...rows]) : []);
    },
  );
};
