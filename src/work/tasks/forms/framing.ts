// Whether the words around a value leave it plainly the model's own, final answer. Any doubt costs only another turn.

const LABEL =
  /^(?:(?:my|the|our|final) )*(?:answer|verdict|decision|choice|result|conclusion|reply|json)(?: is:?|[*_]*:|$)[*_]*\s*/i;
const PRESENTS =
  /^(?:(?:so|ok|done|therefore)[,.]? )?(?:here (?:it is|is|are|they are)|here's|(?:I )?found|it is)\b[\w ]{0,40}:$/i;
const DOUBT =
  /n['’]t\b|\?|\b(not|no|never|cannot|if|unless|until|before|once|when|whether|or|but|however|maybe|perhaps|probably|would|could|might|wrong|ignore|disregard)\b/i;
/** Words that suggest a quotation, an example or a tentative answer, wherever they appear. */
const QUOTED_OR_UNSURE =
  /\b(said|says?|wrote|writes?|quot(e[sd]?|ing)|posted|printed|thought|here is what|according|cop(y|ied)|pasted?|verbatim|repl(ied|ies)|answered|comment(ed)?|reads|their|his|her|someone|colleague|reviewer|previous(ly)?|earlier|initial(ly)?|original(ly)?|at first|example|e\.g|sample|template|placeholder|format|suppose|imagine|hypothetical(ly)?|pretend|draft|tentative(ly)?|provisional(ly)?|unsure|not sure|guess|lean(ing)?|tempted|below|following|follows)\b/i;
/** A list that introduces something, as "- if it passes" does, is caught by its words. */
const LIST_ITEM = /^\s*([-*+]|\d+[.)]) .*[^:\s]\s*$/;
const COURTESY =
  /^(?:done|thanks|thank you|hope (?:this|that) helps|let me know if you (?:need|want|have) (?:anything|any|more)[\w ]{0,40})[.!]?$/i;

export const withoutLabel = (text: string): string | undefined =>
  LABEL.test(text) ? text.replace(LABEL, '') : undefined;

const plain = (text: string) => text.replace(/[*_#]/g, '').trim();

/** Whether `before`, the reply up to the value and its fence, presents the value as the answer. */
function introducesAnswer(before: string, isLabelled = false): boolean {
  const lastLine = before.trimEnd().slice(before.trimEnd().lastIndexOf('\n') + 1);
  const isInFence = (before.match(/^\s*(```|~~~)/gm)?.length ?? 0) % 2 === 1;
  const isIndented = /(^|\n)( {4}|\t|\s*>)[^\n]*$/.test(before) && before.trim() !== '';
  if (isInFence || isIndented || QUOTED_OR_UNSURE.test(before)) return false;
  const sentences = plain(lastLine).split(/(?<=[.!?]) +/);
  const last = sentences.at(-1) ?? '';
  if (withoutLabel(last) === '')
    return introducesAnswer(before.slice(0, before.lastIndexOf(lastLine)) + sentences.slice(0, -1).join(' '), true);
  if (/^it(?: is|['’]s)$/i.test(last)) return true;
  if (PRESENTS.test(last)) return !DOUBT.test(last);
  return (
    last === '' ||
    ((/[.!]$/.test(last) || (isLabelled && LIST_ITEM.test(lastLine))) &&
      !DOUBT.test(last.replace(/^no\b|\b(?:are|is|found|has|have|with) no\b/gi, '')))
  );
}

/** Whether `after`, the rest of the reply, is empty or a courtesy. Any other remark might retract the value. */
const isFinal = (after: string): boolean => {
  const rest = plain(after).replace(/^[.!]\s*/, '');
  return rest === '' || COURTESY.test(rest);
};

const FENCE_BEFORE = /(?:^|\n)(?:```|~~~)(?:json|text|txt|plaintext)?[ \t]*\n\s*$/i;
const FENCE_AFTER = /^\s*\n[ \t]*(?:```|~~~)[ \t]*(?=\n|$)/;

/** Whether the text from `start` to `end` is what the reply gives as its answer. */
export function isGivenAsAnswer(reply: string, start: number, end: number): boolean {
  const [before, after] = [reply.slice(0, start), reply.slice(end)];
  const [opening, closing] = [before.match(FENCE_BEFORE), after.match(FENCE_AFTER)];
  if (opening && closing)
    return introducesAnswer(before.slice(0, opening.index)) && isFinal(after.slice(closing[0].length));
  const value = reply.slice(start, end);
  const isLabelled = withoutLabel(plain(value)) !== undefined;
  const isInTicks = /(^|[^`])`$/.test(before) && /^`(?!`)/.test(after);
  if (isInTicks) return introducesAnswer(before.slice(0, -1)) && isFinal(after.slice(1));
  return introducesAnswer(before, isLabelled) && isFinal(after);
}
