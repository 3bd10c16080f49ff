import { Command, InvalidArgumentError } from 'commander';
import { Client, type ClientOptions } from '../../../client/client.js';
import { DURATION_FORMS, parseDuration } from '../../../protocol/duration.js';
import { requestExpiry } from './deadline.js';

export type Register = (parent: Command) => void;

export interface CommonOptions {
  C?: string;
  node?: string;
  json?: boolean;
}

export interface BlockingOptions {
  timeout?: number;
  maxHold?: number;
}

interface Description {
  summary: string;
  /** More than the summary says, for the command's own help. */
  details?: string;
  examples?: string[];
  /** The command takes `--node`. */
  remote?: boolean;
  /** The command reports nothing, so it takes no `--json`. */
  silent?: boolean;
}

export const withWorkspace = (command: Command): Command =>
  command.option('-C <dir>', 'the workspace (default: the enclosing git checkout)');

const withNode = (command: Command) => command.option('--node <name>', 'act on another machine');

/** A command that only holds others. */
export function group(parent: Command, name: string, { summary, remote }: Description): Command {
  const command = withWorkspace(parent.command(name).description(summary).enablePositionalOptions());
  return remote ? withNode(command) : command;
}

/** `usage` is the name and its arguments, as commander takes them. */
export function leaf(
  parent: Command,
  usage: string,
  { summary, details, examples, remote, silent }: Description,
): Command {
  const command = withWorkspace(
    parent
      .command(usage)
      .summary(summary)
      .description(details ? `${summary}. ${details}` : summary),
  );
  if (remote) withNode(command);
  if (!silent) command.option('--json', 'print JSON');
  return examples
    ? command.addHelpText('after', `\nExamples:\n${examples.map((line) => `  ${line}`).join('\n')}`)
    : command;
}

export function duration(text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined) throw new InvalidArgumentError(`Use ${DURATION_FORMS}.`);
  return ms;
}

export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError('Use a whole number.');
  return Number(text);
}

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** Refuses a repeated flag, of which the last would silently win. */
export const once =
  (remedy: string) =>
  (value: string, earlier: string | undefined): string => {
    if (earlier === undefined || earlier === value) return value;
    throw new InvalidArgumentError(remedy);
  };

export const TIMEOUT = ['--timeout <duration>', 'give up after this long (exit 124)', duration] as const;

export const withBlocking = (command: Command): Command =>
  command
    .option(...TIMEOUT)
    .option('--max-hold <duration>', 'give up after waiting this long on a person (exit 4)', duration);

const clients: Client[] = [];

/** A client for the workspace and node that `command`, or a command above it, was given. */
export function clientOf(command: Command, instead: ClientOptions = {}): Client {
  const inherited = (key: 'C' | 'node', from: Command | null = command): string | undefined =>
    from ? (from.getOptionValue(key) ?? inherited(key, from.parent)) : undefined;
  const client = new Client({
    workspace: inherited('C'),
    node: inherited('node'),
    expiresAt: requestExpiry,
    ...instead,
  });
  clients.push(client);
  return client;
}

export function closeClients(): void {
  for (const client of clients) client.close();
}

export { giveUpSignal } from './deadline.js';
export { Command };
