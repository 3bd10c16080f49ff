import type { NodeView } from '../../protocol/methods/nodes.js';
import { tmuxSocket } from '../../protocol/paths.js';
import { type Command, type CommonOptions, clientOf, collect, group, leaf, type Register } from './support/command.js';
import { table } from './support/output.js';
import { report } from './support/result.js';

interface AddOptions extends CommonOptions {
  ssh?: string;
  sshArg?: string[];
  command?: string;
  install?: boolean;
}

function listing(nodes: NodeView[]): string {
  const rowOf = ({ name, status, ssh, version, guest, problem }: NodeView) => [
    name,
    status,
    ssh ?? '-',
    version ?? '-',
    problem ?? (guest ? `as guest "${guest}"` : ''),
  ];
  return table([['NODE', 'STATUS', 'SSH', 'VERSION', ''], ...nodes.map(rowOf)]);
}

export const node: Register = (parent) => {
  const node = group(parent, 'node', { summary: 'Add, list and remove other machines, which are reached over ssh' });

  leaf(node, 'add <name>', {
    summary: 'Connect to a machine, and save it in the config if it answers',
    details: 'ssh must reach it without asking anything. Adding it again with --install upgrades it.',
    examples: ['cs node add mac --ssh me@mac.local --install', 'cs node add vm --ssh vm.local --ssh-arg=-p2222'],
  })
    .option('--ssh <destination>', '[user@]host, or an alias from your ssh config')
    .option('--ssh-arg <argument>', 'one more argument for ssh; may be repeated', collect)
    .option('--command <line>', 'how to run cs there (default: the installed copy, else cs-tmux)')
    .option('--install', 'copy this cs over; the node needs only Node and tmux')
    .action(async (name: string, options: AddOptions, self: Command) => {
      const { ssh, sshArg: sshArgs, command, install } = options;
      const added = await clientOf(self).call('nodes.add', { name, ssh, sshArgs, command, install });
      report(options, added, added.name);
    });

  leaf(node, 'list', { summary: 'Try each node, and say why any is offline' }).action(
    async (options: CommonOptions, self: Command) => {
      const nodes = await clientOf(self).call('nodes.list', { probe: true });
      report(options, nodes, listing(nodes));
    },
  );

  leaf(node, 'remove <node>', { summary: 'Take a node out of the config; its tabs go on running' }).action(
    async (name: string, options: CommonOptions, self: Command) =>
      report(options, await clientOf(self).call('nodes.remove', { name }), name),
  );
};

/** What ssh runs on a node. Lines in authorized_keys hold these flags, so they can never change. */
export const link: Register = (parent) =>
  parent
    .command('link', { hidden: true })
    .option('--guest <name>')
    .option('--key <fingerprint>')
    .option('--socket <path>')
    .action(async ({ guest, key = '', socket }: { guest?: string; key?: string; socket?: string }) => {
      const { relay } = await import('../../features/nodes/main.js');
      await relay(socket ?? tmuxSocket(), guest === undefined ? undefined : { name: guest, key });
    });
