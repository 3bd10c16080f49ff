import { InvalidArgumentError } from 'commander';
import { csCommand } from '../../base/system/installation.js';
import { DEFAULT_KEYS, tmuxConf } from '../../terminal/tmux/conf.js';
import { group, leaf, type Register } from './support/command.js';
import { print } from './support/output.js';

interface Options {
  promptKey: string;
  teamKey: string;
  dashKey: string;
  menu: boolean;
  status: boolean;
}

function tmuxKey(text: string): string {
  if (/^([CMS]-)*([!-,.-:<-~]|F\d\d?|Space|Tab|Enter)$/.test(text)) return text;
  throw new InvalidArgumentError("Use tmux's name for a key, such as P, C-p or F5.");
}

export const init: Register = (parent) =>
  leaf(group(parent, 'init', { summary: 'Print the set-up for another program' }), 'tmux', {
    summary: 'Print key bindings, a right-click menu and a status segment for tmux.conf',
    examples: ['cs init tmux >> ~/.tmux.conf', 'cs init tmux --prompt-key e --no-menu | tmux source-file -'],
    silent: true,
  })
    .option('--prompt-key <key>', 'after the prefix, opens Rich Prompt', tmuxKey, DEFAULT_KEYS.prompt)
    .option('--team-key <key>', 'after the prefix, opens the team form', tmuxKey, DEFAULT_KEYS.team)
    .option('--dash-key <key>', 'after the prefix, opens the dashboard', tmuxKey, DEFAULT_KEYS.dash)
    .option('--no-menu', "keep tmux's own right-click menu")
    .option('--no-status', 'leave the status line alone')
    .action(({ promptKey: prompt, teamKey: team, dashKey: dash, menu, status }: Options) =>
      print(tmuxConf({ argv: csCommand(), keys: { prompt, team, dash }, menu, status })),
    );
