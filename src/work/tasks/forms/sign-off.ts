// The line with which the agent of a run ends its reply: `DONE: subject` or `BLOCKED: question`.

export type SignOff = { is: 'done'; subject: string } | { is: 'blocked'; question: string };

/** Allows bold, code and headings. Quotations and list items do not count as the model's own sign-off. */
const MARKER = /^\s*(?:#+ )?[*_`]*(DONE|BLOCKED)[*_`]*:[*_`]*\s*(.*)$/;
/** A model that must end with one of the two lines may put its failure in the first. */
const ADMITS_FAILURE = new RegExp(
  [
    'BLOCKED:',
    // A commit's subject leaves out the "I".
    String.raw`(\bI |^\W*|[;,(] ?|\bbut )((was |am )?(unable|not able) to|can ?not|can.t|(could|did) ?(not|n.t)|failed to|gave up)\b`,
    String.raw`\bI (was unable|am unable|failed)\b`,
    String.raw`^\W*(not (done|finished|implemented)|unfinished|incomplete|wip)\b`,
    String.raw`\b(tests?|checks?|build) (is |are )?still (fail|red|broken)`,
  ].join('|'),
  'i',
);
const PLACEHOLDER = /^<[\w\s]*>\W*$/;

/** With `wraps`, the reply was read off a screen, which breaks a long line. */
export function signOffIn(reply: string, wraps = false): SignOff | undefined {
  const lines = reply.split(/\r?\n/);
  const marked = lines.flatMap((line, at) => {
    const [, word, rest = ''] = line.match(MARKER) ?? [];
    return word && !PLACEHOLDER.test(rest) ? { word, rest, at } : [];
  });
  const last = marked.at(-1);
  if (!last) return undefined;
  const following = lines.slice(last.at + 1).filter((line) => !/^\s*```\s*$/.test(line));
  const isWrapped = /^\s*[*_`]/.test(lines[last.at] ?? '') && !/(DONE|BLOCKED):?[*_`]/.test(lines[last.at] ?? '');
  const text = [isWrapped ? last.rest.replace(/[*_`]+\s*$/, '') : last.rest, ...following].join('\n').trim();
  if (!text) return undefined;
  if (last.word === 'BLOCKED') return { is: 'blocked', question: text };
  // Later text, an earlier BLOCKED, or being shown as an example puts the DONE in doubt.
  const hasMoreText = text.includes(wraps ? '\n\n' : '\n');
  const isQuoted = /:\s*\n\s*```\w*\s*$/.test(lines.slice(0, last.at).join('\n').slice(-200));
  if (hasMoreText || isQuoted || ADMITS_FAILURE.test(text) || marked.some(({ word }) => word === 'BLOCKED'))
    return undefined;
  return { is: 'done', subject: text.replace(/\s+/g, ' ') };
}

export const HOW_TO_SIGN_OFF =
  'End your reply with a line "DONE: <commit subject>", for the whole of the change. If you cannot finish without a person, end it with a line "BLOCKED: <question>" instead.';
