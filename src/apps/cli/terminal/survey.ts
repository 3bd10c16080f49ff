import { startTimer } from '../../../base/system/async.js';
import { CsError } from '../../../protocol/errors.js';
import { MAX_SURVEY_BODY_BYTES, MAX_SURVEY_OPTIONS } from '../../../protocol/surveys.js';
import {
  type BlockingOptions,
  type Command,
  clientOf,
  collect,
  giveUpSignal,
  leaf,
  type Register,
  withBlocking,
} from '../support/command.js';
import { decodeText, readStdin } from '../support/input.js';
import { type SelectorOptions, takeSelector, withSelector } from '../support/naming.js';
import { report } from '../support/result.js';

interface Options extends SelectorOptions, BlockingOptions {
  title?: string;
  option?: string[];
  from?: string;
  followup?: boolean;
  followupDir?: string;
  park?: boolean;
  stdin?: boolean;
}

async function bodyOf(words: string[], { stdin }: Options): Promise<string> {
  if (!stdin) return words.join(' ');
  if (words.length > 0) throw new CsError('usage', 'the body is given twice; pass a text or --stdin, not both');
  return decodeText(await readStdin(MAX_SURVEY_BODY_BYTES), 'standard input');
}

/** --max-hold applies to the whole wait, since a survey always waits on a person. */
function timeoutSignalOf(options: Options): AbortSignal {
  const signals = [giveUpSignal(options, 'nobody answered, and the survey is closed')];
  if (options.maxHold !== undefined) {
    const held = new CsError('held', `nobody answered in ${options.maxHold / 1000} s, and the survey is closed`);
    const controller = new AbortController();
    startTimer(options.maxHold, () => controller.abort(held)).unref();
    signals.push(controller.signal);
  }
  return AbortSignal.any(signals);
}

export const survey: Register = (parent) =>
  withBlocking(
    withSelector(
      leaf(parent, 'survey [body...]', {
        summary: 'Ask the person a question in a popup, and print the option they choose',
        details: 'The body is markdown. Esc dismisses it (exit 3).',
        examples: [
          "answer=$(cs terminal survey -t @@Host --title Deploy --option Yes --option No 'Ship **v2**?')",
          'cs terminal survey -t @@Host --option Approve --followup --park --stdin < plan.md',
        ],
        remote: true,
      }).usage('[options] (<name> | -t <name> | -g <group>) <body>'),
    )
      .option('--title <text>', 'a heading')
      .option('--option <label>', `an answer to offer (1 to ${MAX_SURVEY_OPTIONS} times)`, collect)
      .option('--stdin', 'read the body from standard input')
      .option('--from <name>', 'who is asking (default: the calling tab, else the login name)')
      .option('--followup', 'offer a free answer, also with no option, and print the path of the file that holds it')
      .option('--followup-dir <dir>', "where followups/ goes (default: the team's folder, else the workspace)")
      .option('--park', 'with no client attached, notify and wait for one'),
  ).action(async (given: string[], options: Options, command: Command) => {
    const { title, option: labels = [], from, followup, followupDir, park } = options;
    const [selector, words] = takeSelector(options, given, options.stdin ? 0 : 1);
    if ((labels.length < 1 && !followup && !followupDir) || labels.length > MAX_SURVEY_OPTIONS) {
      const cause = `a survey takes 1 to ${MAX_SURVEY_OPTIONS} options, not ${labels.length}`;
      throw new CsError('usage', `${cause}; pass each with --option, or --followup alone for free text`);
    }
    const body = await bodyOf(words, options);
    if (!body.trim()) throw new CsError('usage', 'the body is empty; pass the question as a text, or with --stdin');
    const request = { selector, title, body, options: labels, from, followup, followupDir, park };
    const result = await clientOf(command).call('surveys.ask', request, { signal: timeoutSignalOf(options) });
    report(options, result, result.label ?? result.followup ?? []);
    if (result.outcome === 'dismissed') throw new CsError('dismissed', 'the survey was dismissed');
  });
