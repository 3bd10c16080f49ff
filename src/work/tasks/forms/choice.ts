// A choice counts only where it stands alone, or follows a word such as "Verdict:". Prose can always be saying no.

const MARKUP = /^[\s*_`"'“”‘’#]+|[\s*_`"'“”‘’]*[.!]?[\s*_`"'“”‘’]*$/g;
const LABEL =
  /^(?:(?:my|the|our|final) )*(?:answer|verdict|decision|choice|result|conclusion|reply)(?: is:?|[*_]*:)(.+)$/i;
const FENCE = /^\s*(```|~~~)\w*\s*$/;
const DOUBT =
  /n['’]t\b|\b(not|no|never|cannot|if|unless|until|before|once|when|whether|or|example|options?|would|could|might)\b/i;
const LONGEST_LINE = 400;

const bare = (text: string) => text.replace(MARKUP, '').normalize().toLowerCase();

export const isSameChoice = (one: string, other: string): boolean => bare(one) === bare(other);

function mentions(text: string, choice: string): boolean {
  const literal = choice.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');
  return new RegExp(`(?<![\\p{L}\\p{N}])${literal}(?![\\p{L}\\p{N}])`, 'iu').test(text);
}

const sentencesOf = (line: string) => line.split(/(?<=[.!?]) +/);

/** Undefined unless the reply gives exactly one, beyond doubt. */
export function choiceIn(reply: string, choices: string[]): string | undefined {
  const lines = reply.split('\n').filter((line) => line.trim() && !FENCE.test(line));
  const named = (text = '') => choices.find((choice) => text.length < LONGEST_LINE && isSameChoice(choice, text));
  const labelled = (sentence = '') =>
    sentence.length < LONGEST_LINE ? named(sentence.replace(MARKUP, '').match(LABEL)?.[1]) : undefined;
  const given = lines.flatMap((line, at) => {
    const choice = named(line) ?? labelled(sentencesOf(line.trim()).at(-1));
    return choice === undefined ? [] : { choice, at };
  });
  const last = given.at(-1);
  if (!last || given.some(({ choice }) => choice !== last.choice)) return undefined;

  const leadIn = sentencesOf(lines[last.at - 1]?.trim() ?? '').at(-1) ?? '';
  const rest = lines.slice(last.at + 1).join('\n');
  const continuesSentence = (!/[.!]$/.test(leadIn) && DOUBT.test(leadIn)) || /^\s*\p{Ll}/u.test(rest);
  const goesBack = DOUBT.test(rest) || choices.some((other) => other !== last.choice && mentions(rest, other));
  return continuesSentence || goesBack ? undefined : last.choice;
}
