import { Lexer, type MarkedToken, type Token, type Tokens } from 'marked';
import { drawTable } from './markdown-table.js';
import { hanging, type Line, type Style, span, styled, textOf, wrap } from './styled.js';
import { sanitised, widthOf } from './text.js';

const NARROWEST = 8;
/** The lexer takes quadratic time over a paragraph of unmatched marks, so a longer one is shown as written. */
const LONGEST_FORMATTED = 4000;
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', '#39': "'", nbsp: '\u00a0' };

function inlineToken(token: MarkedToken): Line {
  switch (token.type) {
    case 'strong':
      return styled(inlineTokens(token.tokens), 'bold');
    case 'em':
      return styled(inlineTokens(token.tokens), 'italic');
    case 'del':
      // Paths such as ~/a and ~/b are likelier than a strike-through with single tildes.
      return token.raw.startsWith('~~') ? styled(inlineTokens(token.tokens), 'struck') : [span(token.raw)];
    case 'codespan':
      return [span(token.text, 'code')];
    case 'link':
    case 'image': {
      const label = styled(inlineTokens(token.tokens), 'underline');
      return token.href.endsWith(textOf(label)) && token.raw[0] !== '[' && token.type === 'link'
        ? label
        : [...label, span(`${label.length > 0 ? ' ' : ''}(${token.href})`, 'muted')];
    }
    case 'br':
      return [span('\n')];
    case 'escape':
      return [span(token.text)];
    default:
      return [span(token.raw.replace(/&(amp|lt|gt|quot|#39|nbsp);/g, (_, name) => ENTITIES[name] ?? ''))];
  }
}

const inlineTokens = (tokens: Token[]): Line => (tokens as MarkedToken[]).flatMap(inlineToken);

const inline = (text: string): Line =>
  text.length > LONGEST_FORMATTED ? [span(text)] : inlineTokens(Lexer.lexInline(text));

function diffStyle(line: string): Style {
  return line.startsWith('+') ? 'good' : line.startsWith('-') ? 'bad' : line.startsWith('@@') ? 'code' : 'muted';
}

function codeBlock({ text, lang }: Tokens.Code, width: number): Line[] {
  const lines = text.split('\n').map((line) => [span(line, lang === 'diff' ? diffStyle(line) : 'code')]);
  return lines.flatMap((line) => hanging(wrap(line, width - 2), [span('  ')], [span('↳ ', 'muted')]));
}

function list({ items, ordered, start, loose }: Tokens.List, width: number): Line[] {
  const digits = String(Number(start) + items.length - 1).length;
  return items.flatMap((item, at) => {
    const bullet = ordered ? `${String(Number(start) + at).padStart(digits)}. ` : '• ';
    const marker = item.task ? `[${item.checked ? 'x' : ' '}] ` : bullet;
    const rows = blocks(item.tokens, width - widthOf(marker), loose);
    return [...(loose && at > 0 ? [[]] : []), ...hanging(rows.length > 0 ? rows : [[]], [span(marker, 'muted')])];
  });
}

function block(token: MarkedToken, width: number): Line[] {
  switch (token.type) {
    case 'space':
    case 'checkbox':
      return [];
    case 'heading':
      return wrap(styled(inline(token.text), 'bold', ...(token.depth < 3 ? (['accent'] as const) : [])), width);
    case 'paragraph':
    case 'text':
      // Line breaks are kept: a body is often a command's output.
      return wrap(inline(token.text), width);
    case 'code':
      return codeBlock(token, width);
    case 'list':
      return list(token, width);
    case 'blockquote':
      return blocks(token.tokens, width - 2).map((row) => [span('│ ', 'muted'), ...styled(row, 'italic')]);
    case 'table': {
      const cells = [token.header, ...token.rows].map((row) => row.map(({ text }) => inline(text)));
      return drawTable(cells, token.align, width);
    }
    case 'hr':
      return [[span('─'.repeat(width), 'muted')]];
    default:
      return wrap([span(token.raw.trimEnd())], width);
  }
}

function blocks(tokens: Token[], width: number, spaced = true): Line[] {
  const drawn = (tokens as MarkedToken[]).map((token) => block(token, Math.max(NARROWEST, width)));
  return drawn.filter((rows) => rows.length > 0).flatMap((rows, at) => (spaced && at > 0 ? [[], ...rows] : rows));
}

/** Another party's markdown as rows of at most `width` columns. */
export function renderMarkdown(source: string, width: number): Line[] {
  const text = sanitised(source);
  // The lexer recurses once for each level of quotes and lists.
  if (/^(?:[ \t]{0,8}(?:>|[-*+] |\d{1,9}[.)] )){24}/m.test(text)) return wrap([span(text)], width);
  return blocks(new Lexer().blockTokens(text), width);
}
