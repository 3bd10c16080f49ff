import { resolve } from 'node:path';
import { InvalidArgumentError, Option } from 'commander';
import type { Client } from '../../../client/client.js';
import { commandFor, commandToRun, summaryOf } from '../../../client/runs.js';
import { CsError } from '../../../protocol/errors.js';
import { MAX_BATCH_BYTES } from '../../../protocol/limits.js';
import type { RunSettings, WhichRun } from '../../../protocol/methods/runs.js';
import { isSettled, MAX_JOBS, PERMISSIONS, type Permissions, type RunView } from '../../../protocol/runs.js';
import { flattened } from '../report/cells.js';
import { reportWidth } from '../report/command.js';
import { runRows } from '../report/runs.js';
import {
  type Command,
  type CommonOptions,
  collect,
  duration,
  giveUpSignal,
  leaf,
  once,
  type Register,
  wholeNumber,
} from '../support/command.js';
import { readTextFile, sourceOf } from '../support/input.js';
import { harmless, hasColour, note, writeError } from '../support/output.js';
import { fail, report } from '../support/result.js';
import { timeToCome } from '../support/schedule.js';
import { tries } from '../support/terms.js';
import { openDisplay } from './live.js';
import { placeOfRun } from './place.js';

interface Options extends CommonOptions {
  check?: string | false;
  setup?: string;
  agent?: string[];
  review?: string | false;
  jobs?: number;
  name?: string;
  permissions?: Permissions;
  timeLimit?: number;
  tries?: number;
  checkTimeout?: number;
  until?: number;
  dryRun?: boolean;
  detach?: boolean;
  stop?: boolean;
}

/** Caps the lists, so that what needs the person stays on the screen. */
const MOST_LISTED = 12;

function jobs(text: string): number {
  const count = wholeNumber(text);
  if (count >= 1 && count <= MAX_JOBS) return count;
  throw new InvalidArgumentError(`Use 1 to ${MAX_JOBS}.`);
}

const settingsOf = (options: Options): RunSettings => ({
  check: options.check,
  setUp: options.setup,
  agents: options.agent,
  review: options.review,
  jobs: options.jobs,
  permissions: options.permissions,
  timeLimitMs: options.timeLimit,
  tries: options.tries,
  checkTimeoutMs: options.checkTimeout,
  until: options.until,
});

function planRows({ tasks }: RunView): string[] {
  return tasks.flatMap(({ key, text, after, check, state, edited }) => [
    `${flattened(key)}${state === 'waiting' ? '' : ` (${state}${edited ? ', and edited since' : ''})`}`,
    harmless(
      [text, after.length > 0 && `after: ${after.join(', ')}`, check && `check: ${check}`].filter(Boolean).join('\n'),
    ).replace(/^/gm, '    '),
  ]);
}

const reportRun = (options: Options, run: RunView) =>
  report(options, run, runRows(run, { width: reportWidth(), coloured: hasColour(), mostListed: MOST_LISTED }));

async function watch(client: Client, which: WhichRun, started: RunView, signal: AbortSignal): Promise<RunView> {
  const display = openDisplay();
  try {
    const run = await client.call('runs.watch', which, { signal, onEvent: display.show });
    display.show(run);
    return run;
  } finally {
    display.end();
    if (signal.aborted) note(`the run goes on; \`${commandToRun(started)}\` joins it again, and --stop stops it`);
  }
}

async function carryOut(file: string, options: Options, command: Command): Promise<void> {
  const given = { file: file === '-' ? file : resolve(file), source: sourceOf(file), name: options.name };
  if (options.check !== false && options.check?.trim() === '')
    throw new CsError('usage', '--check is empty; give a command, or pass --no-check');
  if (file === '-' && !options.name) throw new CsError('usage', 'a run of standard input needs a name; pass --name');
  const text = options.stop ? '' : await readTextFile(file, MAX_BATCH_BYTES, 'split it');
  const purpose = options.stop ? 'stop' : options.dryRun ? 'plan' : 'start';
  const { client, which, origin, explain, fetchBranch } = await placeOfRun(given, purpose, command);
  if (options.stop) return reportRun(options, await fetchBranch(await client.call('runs.stop', which)));
  if (options.dryRun) {
    const planned = await fetchBranch(await client.call('runs.plan', { ...which, text }));
    return report(options, planned, planRows(planned));
  }

  const signal = giveUpSignal({}, '');
  const request = { ...which, text, settings: settingsOf(options), ...origin };
  const started = await client
    .call('runs.start', request, {
      signal,
      onEvent: (event) =>
        'note' in event ? note(event.note) : writeError(event.output && `${harmless(event.output)}\n`),
    })
    .catch(explain);
  for (const { key } of started.tasks.filter(({ edited }) => edited))
    note(`${key} has landed, so its edit is not done; \`cs task reply\` asks for changes`);
  if (options.detach && started.state === 'working') {
    note(`\`${commandToRun(started)}\` shows it as it goes, and \`${commandFor(started, 'report')}\` at any time`);
    return report(options, await fetchBranch(started), flattened(summaryOf(started)));
  }
  const run = await fetchBranch(await watch(client, which, started, signal));
  reportRun(options, run);
  if (!run.tasks.every(isSettled) && !options.detach)
    fail(new CsError('failed', flattened(summaryOf(run))), { quietly: true });
}

export const run: Register = (parent) =>
  leaf(parent, 'run <file>', {
    summary: 'Turn a checklist into one branch that passes your tests',
    details:
      'Each task becomes one checked commit on cs/NAME, and your checkout does not change. Run it again to rejoin it, to resume it, or to add what is new in the file; it keeps the flags that you leave out. It exits 0 if every task has landed or was dropped.',
    examples: [
      "cs run TODO.md --check 'npm test' --setup 'npm ci'",
      'cs run TODO.md --no-check --agent claude --agent codex --until 07:00',
      'cs run TODO.md --stop',
      "cs run TODO.md --check 'npm test' --node box --remote-dir src/app",
    ],
    remote: true,
  })
    .option('--remote-dir <dir>', 'with --node: the clone of this repository there')
    .option('--check <command>', 'what every commit must pass', once('Give one command; && joins several.'))
    .option('--no-check', 'land each task unchecked')
    .option('--setup <command>', "prepare each worktree with this, in place of the config's worktree_setup")
    .option(
      '--agent <agent>',
      "a profile's name, a preset or a command line; may be repeated (default: the first that is installed)",
      collect,
    )
    .option('--review <agent>', 'have that agent review each task before it lands', once('Give one agent.'))
    .option('--no-review', 'go on without the reviewer that the run had')
    .option('-j, --jobs <count>', 'tasks at once, dealt among the agents (default: 3)', jobs)
    .option('--name <name>', "of the run and its branch (default: the file's, in lower case)")
    .addOption(
      new Option(
        '--permissions <mode>',
        "the agent's sandbox, its own settings, or neither (default: confined)",
      ).choices(PERMISSIONS),
    )
    .option('--time-limit <duration>', 'stop a task after it has worked this long (default: 2h)', duration)
    .option('--tries <count>', 'turns in all for each task (default: 3)', tries)
    .option('--check-timeout <duration>', 'stop a check after this long (default: 30m)', duration)
    .option('--until <time>', 'stop at that time, keeping all work', (text) => timeToCome(text))
    .addOption(new Option('--dry-run', 'print the tasks as they were read, and start nothing').conflicts('stop'))
    .addOption(new Option('--detach', 'return after the preflight').conflicts('stop'))
    .option('--stop', 'stop the run, keeping everything')
    .action(carryOut);
