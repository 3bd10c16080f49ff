// Finding the JSON in a reply, which may be bare, fenced or inside prose.
import { parseJson } from '../../../base/system/expected.js';
import { withoutLabel } from './framing.js';

const EMPHASIS = /^[\s*_`]+|[\s*_`]+$/g;
const FENCED = /^[ \t]*```\w*[ \t]*\n([\s\S]*?)\n[ \t]*```[ \t]*$/gm;
const OPENING = /\{\s*["'}]|\{\s*\w+\s*:|\[\s*([[{"\]\d-]|true|false|null)/g;

/** Just past the bracket that closes the one at `start`, or the end of the text. */
function endOf(text: string, start: number): number {
  let [depth, inString] = [0, false];
  for (let at = start; at < text.length; at++) {
    const char = text[at];
    if (inString && char === '\\') at++;
    else if (char === '"') inString = !inString;
    else if (!inString && (char === '{' || char === '[')) depth++;
    else if (!inString && (char === '}' || char === ']') && --depth === 0) return at + 1;
  }
  return text.length;
}

/** The outermost stretches that begin as JSON does, in order. A part of a broken one is never given by itself. */
export function jsonSpansIn(reply: string): string[] {
  const spans: string[] = [];
  const opening = new RegExp(OPENING);
  for (let found = opening.exec(reply); found; found = opening.exec(reply)) {
    opening.lastIndex = endOf(reply, found.index);
    spans.push(reply.slice(found.index, opening.lastIndex));
  }
  // Only a fence, or a line of its own at the end, can set a number or a string apart from prose.
  const fenced = [...reply.matchAll(FENCED)].map(([, inside = '']) => inside.trim());
  const line = reply
    .trimEnd()
    .slice(reply.trimEnd().lastIndexOf('\n') + 1)
    .replace(EMPHASIS, '');
  const alone = (withoutLabel(line) ?? line).replace(EMPHASIS, '');
  const last = parseJson(alone) === undefined ? [] : [alone];
  return [...spans, ...[...fenced, ...last].filter((inside) => /^(["\d-]|true$|false$|null$)/.test(inside))];
}

/** On one line, with every number as it was written. */
export const compact = (json: string): string => json.replace(/("(?:[^"\\]+|\\.)*")|\s+/g, '$1');
