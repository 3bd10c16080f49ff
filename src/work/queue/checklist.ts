// Reads the open items of a Markdown checklist.
import type { Token, Tokens } from 'marked';
import { CsError } from '../../protocol/errors.js';

/** The lexer takes it in one piece, during which nothing else is served. */
const LARGEST_BYTES = 256 * 1024;
const LONGEST_OPENING = 4000;
const SETTING = /^[ \t]*(?:[-*+][ \t]+)?(key|after|check):[ \t]*(\S.*)$/;

export interface Item {
  line: number;
  /** The item with all that is indented under it. */
  own: string;
  /** The headings above it, and the file's opening prose. */
  context?: string;
  key?: string;
  after?: string[];
  check?: string;
}

const isList = (token: Token): token is Tokens.List => token.type === 'list';

/** Takes the lines that set `key`, `after` and `check` out of an item's text. */
function withSettings({ text, tokens }: Tokens.ListItem): Omit<Item, 'line'> {
  const code = tokens.flatMap((token) => (token.type === 'code' ? token.raw.split('\n') : []));
  const [first = '', ...rest] = text.split('\n');
  const settings: Pick<Item, 'key' | 'after' | 'check'> = {};
  const kept = rest.filter((line) => {
    const [, name, written = ''] = (!code.includes(line) && line.match(SETTING)) || [];
    const value = written.trim().replace(/^`([^`]*)`$/, '$1');
    if (name === 'after') settings.after = [...(settings.after ?? []), ...value.split(',').map((key) => key.trim())];
    else if (name === 'key' || name === 'check') settings[name] = value;
    return !name;
  });
  return { own: [first, ...kept].join('\n').trim(), ...settings };
}

export async function itemsIn(written: string, source: string): Promise<Item[]> {
  if (Buffer.byteLength(written) > LARGEST_BYTES)
    throw new CsError(
      'usage',
      `${source} is over the limit of ${LARGEST_BYTES / 1024} KiB for Markdown; split it, or use JSONL`,
    );
  const { Lexer } = await import('marked');
  const text = written.replace(/\r\n?/g, '\n');
  const tokens = new Lexer({ gfm: true }).blockTokens(text, []);
  const isProse = ({ type }: Token) => type === 'paragraph' || type === 'space';
  const start = tokens.findIndex(({ type }) => type !== 'space' && type !== 'heading');
  const end = tokens.findIndex((token, at) => at >= start && !isProse(token));
  const opening = tokens
    .slice(start, end)
    .map(({ raw }) => raw)
    .join('')
    .trim()
    .slice(0, LONGEST_OPENING);

  const items: Item[] = [];
  const headings: string[] = [];
  const lines = text.split('\n');
  let line = 0;
  function visit(token: Token, parents: string[]): void {
    if (token.type === 'heading') {
      headings.length = token.depth - 1;
      headings.push(token.text);
    }
    if (token.type === 'blockquote') for (const inner of token.tokens ?? []) visit(inner, parents);
    if (!isList(token)) return;
    for (const item of token.items) {
      const [firstLine = ''] = item.text.split('\n');
      if (!item.task || item.checked) {
        for (const inner of item.tokens) visit(inner, [...parents, firstLine]);
        continue;
      }
      while (line < lines.length - 1 && !(lines[line]?.includes('[ ]') && lines[line]?.includes(firstLine))) line++;
      const above = [...headings, ...parents].filter(Boolean).join(' > ');
      const context = [above && `It is listed under: ${above}`, opening && `The list begins:\n${opening}`];
      items.push({ line: ++line, ...withSettings(item), context: context.filter(Boolean).join('\n\n') });
    }
  }
  for (const token of tokens) visit(token, []);
  return items;
}
