import { CsError } from '../../protocol/errors.js';
import type { Send } from '../../protocol/methods/queue.js';
import { type Branch, type Repository, tabOf } from './repository.js';

/** The message that asks for more work on a tab's branch, or on one whose task has no receipt any more. */
export function commentOn(one: Branch, comment: string, repository: Repository): Send & { continues?: boolean } {
  const { name, branch, notes } = one;
  if (!comment.trim()) throw new CsError('usage', 'the comment is empty; say something');
  if (!notes.task) {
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
  const background = `You are on the branch ${branch}, and \`git log\` shows the work so far.`;
  return {
    selector: { name: notes.worker },
    content: { as: 'poke', text: `Act on this comment from a review: ${comment}\n\n${background}` },
    branch: name,
    continues: true,
    byPerson: true,
  };
}
