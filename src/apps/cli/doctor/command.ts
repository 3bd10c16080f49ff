import { type CommonOptions, leaf, type Register, report } from '../support/command.js';
import { table } from '../support/output.js';

export const doctor: Register = (parent) =>
  leaf(parent, 'doctor', {
    summary: 'Check Node, tmux, the config, the daemon and the installed agents (exit 1 on a fault)',
  }).action(async (options: CommonOptions) => {
    const { runChecks } = await import('./main.js');
    const checks = await runChecks();
    report(options, { checks }, table(checks.map(({ status, name, detail }) => [status, name, detail])));
    if (checks.some(({ status }) => status === 'fail')) process.exitCode = 1;
  });
