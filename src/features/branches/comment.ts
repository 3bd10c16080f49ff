import { textOfBody } from '../../core/queue/body.js';
import { CsError } from '../../protocol/errors.js';
import type { Send } from '../../protocol/methods/queue.js';
import { type Branch, messageOf, openMessageOf, type Repository, tabOf } from './repository.js';

const QUOTED_BYTES = 8000;

/** The message that asks for more work on a branch. A task's goes back where the task went, with the task's check. */
export function commentOn(one: Branch, comment: string, repository: Repository): Send & { continues?: boolean } {
  const { name, branch, notes } = one;
  if (!comment.trim()) throw new CsError('usage', 'the comment is empty; say something');
  if (!notes.message) {
    const tab = tabOf(one, repository);
    if (!tab)
      throw new CsError(
        'failed',
        `the tab of ${branch} is closed; \`cs terminal new --worktree\` with its name brings it back`,
      );
    return {
      selector: { name: tab.id },
      content: { as: 'poke', text: `A comment on your branch ${branch}: ${comment}` },
      byPerson: true,
    };
  }
  const open = openMessageOf(one, repository);
  const task = open ?? messageOf(one, repository);
  // The conversation is a new one, and knows nothing of the task.
  const asked = task && textOfBody(task, `${repository.ledger.body(task, QUOTED_BYTES) ?? ''}`);
  const background = `You are on the branch ${branch}, and \`git log\` shows the work so far.${asked ? ` The last request for it was:\n${asked}` : ''}`;
  return {
    selector: task?.pool ? { group: task.group } : { name: task?.tab ?? notes.worker },
    content: { as: 'poke', text: `Act on this comment from a review: ${comment}\n\n${background}` },
    ...{ any: !!task?.pool, branch: name, continues: true, after: open && [open.id], byPerson: true },
    ...{ check: task?.check?.command, checkTimeoutMs: task?.check?.timeoutMs },
  };
}
