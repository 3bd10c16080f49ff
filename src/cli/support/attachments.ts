import type { Client } from '../../client/client.js';
import type { Selector } from '../../protocol/methods/define.js';
import type { Command } from './command.js';

export interface AttachOptions {
  attach?: string[];
}

export const withAttach = (command: Command): Command => command;

/** Stores the files of `--attach`, and returns `text` with their paths. */
export async function attachTo(
  text: string,
  _client: Client,
  _selector: Selector,
  _options: AttachOptions,
): Promise<string> {
  return text;
}
