import { openDialogs } from '../../client/dialogs.js';
import { type OpenTask, openTasks } from '../../client/open-tasks.js';
import { commandFor } from '../../client/runs.js';
import type { SurveyView } from '../../protocol/surveys.js';
import { LOCAL } from '../../protocol/views.js';
import { type Command, type CommonOptions, clientOf, leaf, type Register, wholeNumber } from './support/command.js';
import { note, table } from './support/output.js';
import { report } from './support/result.js';

const SUMMARY_LENGTH = 60;

function rowOf({ id, from, tab, title, body, options, node = LOCAL }: SurveyView & { node?: string }): string[] {
  const question = [...(title ?? body.trim()).slice(0, 4 * SUMMARY_LENGTH)];
  const summary = question.slice(0, SUMMARY_LENGTH).join('') + (question.length > SUMMARY_LENGTH ? '…' : '');
  return [
    id,
    from,
    node === LOCAL ? tab : `${node}:${tab}`,
    summary,
    options.map((label, at) => `[${at + 1}] ${label}`).join('  '),
  ];
}

function noteTasks(tasks: OpenTask[]): void {
  for (const run of new Set(tasks.map(({ run }) => run))) {
    const count = tasks.filter((task) => task.run === run).length;
    const [need, them] = count === 1 ? ['task needs', 'it'] : ['tasks need', 'them'];
    const where = run.node === LOCAL ? ` in ${run.workspace}` : '';
    note(`${count} ${need} you in the run ${run.name}; \`${commandFor(run, 'report')}\`${where} shows ${them}`);
  }
}

export const inbox: Register = (parent) => {
  const command = leaf(parent, 'inbox', {
    summary: 'List the open surveys, or answer surveys, dialogs and tasks on this terminal',
    details:
      'It has those of every node too. On a terminal it shows each in turn; piped, or with --list or --json, it lists the surveys alone.',
    examples: ['cs inbox', 'cs inbox --json', 'cs inbox answer s1a2b3c4 2'],
    remote: true,
  })
    .enablePositionalOptions()
    .option('--list', 'only list them, even on a terminal')
    .action(async (options: CommonOptions & { list?: boolean }, self: Command) => {
      const client = clientOf(self);
      const { surveys } = await client.call('surveys.list', {});
      for (const { name, status, problem } of options.node ? [] : await client.call('nodes.list', {}))
        if (status !== 'online')
          note(`node "${name}" is ${status}, so its surveys are missing${problem ? `: ${problem}` : ''}`);
      const listDialogs = () => openDialogs(client, options.node);
      const answersHere = !options.json && !options.list && process.stdin.isTTY && process.stdout.isTTY;
      const listTasks = () => openTasks(client, options.node);
      const tasks = await listTasks();
      if (answersHere && (surveys.length + tasks.length > 0 || (await listDialogs()).length > 0)) {
        const { answerQuestions } = await import('../screens/survey/main.js');
        for (const outcome of await answerQuestions(client, { listDialogs, listTasks })) note(outcome);
        return;
      }
      noteTasks(tasks);
      if (surveys.length === 0 && !options.json)
        return note(`no survey is open${answersHere ? ', and no dialog or task needs you' : ''}`);
      report(options, surveys, table([['ID', 'FROM', 'TAB', 'QUESTION', 'OPTIONS'], ...surveys.map(rowOf)]));
    });

  leaf(command, 'answer', { summary: 'Answer a survey, and print the label chosen', remote: true })
    .argument('<id>', "the survey's id")
    .argument('<number>', 'the option, from 1', wholeNumber)
    .action(async (id: string, index: number, _options: CommonOptions, self: Command) => {
      const result = await clientOf(self).call('surveys.answer', { id, index });
      report(self.optsWithGlobals(), result, result.label ?? []);
    });
};
