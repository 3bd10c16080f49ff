import { CsError } from '../../../protocol/errors.js';
import { type CommonOptions, leaf, type Register } from '../support/command.js';
import { table } from '../support/output.js';
import { fail, report } from '../support/result.js';

export const doctor: Register = (parent) =>
  leaf(parent, 'doctor', {
    summary: 'Check Node, tmux, the config, the daemon and the installed agents (exit 1 on a fault)',
  }).action(async (options: CommonOptions) => {
    const { runChecks } = await import('./main.js');
    const checks = await runChecks();
    report(options, { checks }, table(checks.map(({ status, name, detail }) => [status, name, detail])));
    const fault = checks.find(({ status }) => status === 'fail');
    if (fault) fail(new CsError('failed', `${fault.name}: ${fault.detail}`), { quietly: true });
    // Exits once the result is printed, without waiting for a check that has hung.
    setImmediate(() => process.exit());
  });
