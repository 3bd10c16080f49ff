import { Argument, Option } from 'commander';
import { leaf, type Register } from '../support/command.js';
import { write } from '../support/output.js';
import type { Shell } from './main.js';

export const completion: Register = (program) =>
  leaf(program, 'completion', {
    summary: 'Print the completion script for a shell',
    details: 'It completes commands, flags, tabs, groups, branches, and the ids of messages and dialogs.',
    examples: [
      'eval "$(cs completion bash)"   # in ~/.bashrc',
      'source <(cs completion zsh)    # in ~/.zshrc',
      'cs completion fish | source    # in ~/.config/fish/config.fish',
    ],
    silent: true,
  })
    .addArgument(new Argument('<shell>').choices(['bash', 'zsh', 'fish']))
    // How the scripts ask: the command line up to the cursor, and the part of it that bash will replace.
    .addOption(new Option('--line <text>').hideHelp())
    .addOption(new Option('--word <text>').hideHelp())
    .action(async (shell: Shell, { line, word }: { line?: string; word?: string }) => {
      const { completionScript, completions } = await import('./main.js');
      write(line === undefined ? completionScript(shell) : await completions(program, shell, line, word ?? ''));
    });
