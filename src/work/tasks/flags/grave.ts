import type { Outcome } from '../job.js';
import { isGrave, type Task } from '../task.js';

const MOST_TOLD = 10;

const REMEDIES: Record<string, string> = {
  secret:
    'Take credentials out of the files, and keep ignored what was ignored. A commit that had one has been undone.',
  'large-file': 'Remove a large file, or have git ignore it. A commit that had one has been undone.',
  undoes: "That is other tasks' finished work, so put it back: `git show HEAD^:PATH` prints it.",
  tests: 'Put the tests and the check back as they were, and make them pass by mending the code.',
};

/** Undefined unless the task has a grave flag that nobody has overruled. */
export function sendBackFlagged({ flags = [], accepted = [] }: Task): Outcome | undefined {
  const grave = flags.filter((flag) => isGrave(flag) && !accepted.includes(flag.detail));
  if (grave.length === 0) return undefined;
  const details = grave.slice(0, MOST_TOLD).map(({ detail }) => detail);
  const remedies = [...new Set(grave.map(({ kind }) => REMEDIES[kind]))].join(' ');
  const says = `Your work cannot be taken as it is:\n- ${details.join('\n- ')}\n\n${remedies} If the task needs it so, say why.`;
  return { is: 'send-back', reason: 'flagged', detail: details.join('; '), says };
}
