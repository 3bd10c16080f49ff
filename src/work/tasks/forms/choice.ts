// A choice counts only alone or after a label such as "Verdict:", since a sentence may negate it.
import { isGivenAsAnswer, withoutLabel } from './framing.js';

const MARKUP = /^[\s*_`"'“”‘’#]+|[\s*_`"'“”‘’]*[.!]?[\s*_`"'“”‘’]*$/g;
const LONGEST_LINE = 400;

const bare = (text: string) => (text.replace(MARKUP, '') || text.trim()).normalize().toLowerCase();

export const isSameChoice = (one: string, other: string): boolean => bare(one) === bare(other);

const FENCE = /^\s*(```|~~~)\w*\s*$/;

/** Each choice that has a line to itself, or ends one after a word such as "Verdict:". */
function givenIn(reply: string, choices: string[]) {
  const named = (text = '') => choices.find((choice) => isSameChoice(choice, text));
  return [...reply.matchAll(/^.*$/gm)].flatMap(({ 0: line, index }) => {
    if (line.length > LONGEST_LINE || FENCE.test(line)) return [];
    const sentence =
      line
        .trim()
        .split(/(?<=[.!?]) +/)
        .at(-1) ?? '';
    const whole = named(line);
    const choice = whole ?? named(withoutLabel(sentence.replace(/^[\s*_#]+/, '')));
    const start = index + line.lastIndexOf(whole ? line.trim() : sentence);
    return choice === undefined ? [] : { choice, start, end: index + line.length };
  });
}

/** Whether a sentence begins as "Verdict: CHOICE, because" does. */
const isArguedFor = (choice: string, reply: string) =>
  reply.split(/\n|(?<=[.!?]) +/).some((sentence) => {
    const rest = bare(withoutLabel(sentence.replace(/^[\s*_#>-]+/, '')) ?? '');
    return rest.startsWith(bare(choice)) && !/^[\p{L}\d]/u.test(rest.slice(bare(choice).length));
  });

/** Undefined unless the reply gives exactly one, at its end and beyond doubt. */
export function choiceIn(reply: string, choices: string[]): string | undefined {
  const given = givenIn(reply, choices);
  const last = given.at(-1);
  if (!last || given.some(({ choice }) => choice !== last.choice)) return undefined;
  const rivals = choices.filter((choice) => !bare(last.choice).startsWith(bare(choice)));
  if (rivals.some((choice) => isArguedFor(choice, reply))) return undefined;
  return isGivenAsAnswer(reply, last.start, last.end) ? last.choice : undefined;
}
