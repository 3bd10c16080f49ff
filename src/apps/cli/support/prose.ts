import { fstatSync } from 'node:fs';
import type { Client } from '../../../client/client.js';
import { CsError, isCsError } from '../../../protocol/errors.js';
import type { Selector } from '../../../protocol/methods/define.js';
import type { Send } from '../../../protocol/methods/queue.js';
import { type AttachOptions, attachTo, withAttach } from './attachments.js';
import type { Command } from './command.js';
import { readStdinText } from './input.js';
import { type SelectorOptions, selects, takeSelector, withSelector } from './naming.js';
import { isTerminal, note } from './output.js';
import { type MessageOptions, withMessageFlags } from './sending.js';
import { type TermOptions, withTermFlags } from './terms.js';

export interface ProseOptions extends MessageOptions, AttachOptions, TermOptions, SelectorOptions {}

export const FLAG_GROUPS = { timing: 'When it goes:', unattended: 'Left alone:', tasks: 'As a task:' };

export function withProseFlags(command: Command): Command {
  command.usage('[options] (<name> | -t <name> | -g <group>) <text> [-]');
  withAttach(withSelector(command.optionsGroup('To whom, and what:'), 'every agent of a group'));
  withMessageFlags(command, FLAG_GROUPS.timing)
    .optionsGroup(FLAG_GROUPS.unattended)
    .option('--persist', 'see it through a usage limit, an API error, a crash and a reboot')
    .option('--no-persist', 'do not, though the config says so')
    .option('--fresh', 'start a new conversation first');
  return withTermFlags(command.optionsGroup(FLAG_GROUPS.tasks));
}

/** A pane's id, such as %3, stands for the tab that the pane is or becomes. */
async function tabFor(name: string, client: Client): Promise<string> {
  if (!/^%\d+$/.test(name)) return name;
  try {
    return (await client.call('tabs.get', { name })).session_id;
  } catch (error) {
    if (!isCsError(error, 'no-match')) throw error;
    const [tab] = (await client.call('tabs.adopt', { pane: name })).tabs;
    if (tab) note(`${name} is the tab "${tab.name}", in ${tab.workspace}`);
    return tab?.session_id ?? name;
  }
}

export async function withPanesAdopted({ name, others, group }: Selector, client: Client): Promise<Selector> {
  const names: string[] = [];
  for (const one of [name ?? [], others ?? []].flat()) names.push(await tabFor(one, client));
  return { name: names[0], others: others && names.slice(1), group };
}

/** The words, plus standard input if they end in `-`. Otherwise it is left unread, as a shell loop may own it. */
async function textOf(words: string[], { attach }: ProseOptions): Promise<string> {
  const isAttached = attach?.includes('-');
  if (words.at(-1) !== '-') {
    if (!isAttached && fstatSync(0).isFIFO() && isTerminal(2))
      note('warning: standard input is a pipe, and is not sent; end the command with - to send it after the text');
    return words.join(' ');
  }
  if (isAttached) throw new CsError('usage', 'standard input can be the text or an attachment, not both');
  return [words.slice(0, -1).join(' '), (await readStdinText()).trimEnd()].filter(Boolean).join('\n\n');
}

function warnOfCommand(text: string): void {
  const command = text.trim().match(/^\/([a-z-]+$|(compact|model)(?= ))/)?.[0];
  if (!command) return;
  const afresh = ['/clear', '/new', '/reset'].includes(command) ? '--fresh starts a new conversation first, and ' : '';
  note(`warning: ${command} is sent as prose; ${afresh}\`cs terminal write NAME --submit auto ${command}\` runs it`);
}

/** Reads `(NAME | -t NAME | -g GROUP) TEXT`, as `poke` and `ask` take it. */
export async function proseOf(
  words: string[],
  options: ProseOptions,
  client: Client,
): Promise<Pick<Send, 'selector' | 'content'>> {
  if (words.length < (selects(options) ? 1 : 2))
    throw new CsError(
      'usage',
      "a tab's name (or -g GROUP) and a text are needed; pass - to read the text from standard input",
    );
  const [named, rest] = takeSelector(options, words);
  const text = await textOf(rest, options);
  warnOfCommand(text);
  const selector = await withPanesAdopted(named, client);
  return { selector, content: { as: 'poke', text: await attachTo(text, client, selector, options) } };
}
