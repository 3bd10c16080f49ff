// A command line as far as it has been typed. Libraries refuse one that ends inside a quote, which here is usual.

export type Quote = '' | "'" | '"';

export interface TypedLine {
  /** Without their quoting. The last is the one at the cursor, and may be empty. */
  words: string[];
  /** The quote that is open at the cursor. */
  quote: Quote;
}

export function splitTyped(line: string): TypedLine {
  const words: string[] = [];
  let word: string | undefined;
  let quote: Quote = '';
  for (let at = 0; at < line.length; at++) {
    const char = line.charAt(at);
    const escapes = char === '\\' && (quote === '' || (quote === '"' && /["\\$`]/.test(line.charAt(at + 1))));
    if (escapes) word = (word ?? '') + line.charAt(++at);
    else if (char === quote) quote = '';
    else if (!quote && (char === "'" || char === '"')) [quote, word] = [char, word ?? ''];
    else if (quote || !/[ \t\n]/.test(char)) word = (word ?? '') + char;
    else if (word !== undefined) {
      words.push(word);
      word = undefined;
    }
  }
  return { words: [...words, word ?? ''], quote };
}

/** bash puts a completion on the line as it is, so it must be quoted for the place where it lands. */
export function quoteForBash(text: string, quote: Quote): string {
  if (quote === "'") return text.replaceAll("'", String.raw`'\''`);
  if (quote === '"') return text.replace(/["\\$`]/g, '\\$&').replaceAll('!', String.raw`"\!"`);
  return text.replace(/[^\w@%+=:,./\-\u0080-\uffff]/g, '\\$&');
}
