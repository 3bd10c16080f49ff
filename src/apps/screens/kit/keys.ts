// Bytes from a terminal, as keys, text and pastes. Ink's own parser knows no pastes and mistakes Backspace for Delete.

export type Input =
  /** Named as in tmux: `Enter`, `C-s`, `M-Enter`, `C-Left`, `BSpace`, `BTab`; and `PageUp`, `PageDown`, `Delete`. */
  | { type: 'key'; name: string }
  /** One printable character. */
  | { type: 'text'; text: string }
  | { type: 'paste'; text: string };

const ESC = '\x1b';
const [PASTE_START, PASTE_END] = [`${ESC}[200~`, `${ESC}[201~`];

const NAMED_CODES: Record<number, string> = { 0: 'C-Space', 9: 'Tab', 13: 'Enter', 27: 'Escape', 127: 'BSpace' };
const LETTER_KEYS: Record<string, string> = {
  ...{ A: 'Up', B: 'Down', C: 'Right', D: 'Left', H: 'Home', F: 'End', Z: 'BTab' },
  ...{ P: 'F1', Q: 'F2', R: 'F3', S: 'F4' },
};
const TILDE_KEYS: Record<number, string> = {
  ...{ 1: 'Home', 2: 'Insert', 3: 'Delete', 4: 'End', 5: 'PageUp', 6: 'PageDown', 7: 'Home', 8: 'End' },
  ...{ 15: 'F5', 17: 'F6', 18: 'F7', 19: 'F8', 20: 'F9', 21: 'F10', 23: 'F11', 24: 'F12' },
};

const SEQUENCE = /\x1b(?:\[([0-?]{0,32})[ -/]{0,4}([@-~])|O([A-Z]))/y;
const UNFINISHED = /\x1b(?:\[[0-?]{0,32}[ -/]{0,4}|O)?$/y;

const key = (name: string): Input => ({ type: 'key', name });

function nameOfCode(code: number): string {
  return (
    NAMED_CODES[code] ?? (code < 32 ? `C-${String.fromCharCode(code + 64).toLowerCase()}` : String.fromCodePoint(code))
  );
}

/** Cmd counts as Alt, as it does in tmux. */
function modified(name: string, modifier = 1): Input {
  const bits = Math.max(0, modifier - 1);
  return key(`${bits & 4 ? 'C-' : ''}${bits & 10 ? 'M-' : ''}${bits & 1 ? 'S-' : ''}${name}`);
}

function decodeSequence(parameters: string, final: string): Input | undefined {
  const [first = 0, modifier, third] = parameters.split(';').map((number) => Number.parseInt(number, 10) || 0);
  // The two ways in which tmux sends a key that has no classic form.
  const code = final === 'u' ? first : final === '~' && first === 27 ? third : undefined;
  if (code !== undefined) return code <= 0x10ffff ? modified(nameOfCode(code), modifier) : undefined;
  const name = final === '~' ? TILDE_KEYS[first] : LETTER_KEYS[final];
  return name ? modified(name, modifier) : undefined;
}

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** Gives the same inputs wherever the stream is cut into chunks. */
export class KeyParser {
  private rest = '';
  private pasted: string | undefined;

  /** Whether a lone Escape or an unfinished sequence is buffered. Call `flush` if nothing follows. */
  get undecided(): boolean {
    return this.pasted === undefined && this.rest !== '';
  }

  feed(chunk: string): Input[] {
    return this.parse(this.rest + chunk, false);
  }

  flush(): Input[] {
    return this.parse(this.rest, true);
  }

  private parse(text: string, final: boolean): Input[] {
    const inputs: Input[] = [];
    let at = 0;
    for (let next = 0; at < text.length; at = next) {
      next = this.pasted === undefined ? this.readKey(text, at, final, inputs) : this.readPaste(text, at, inputs);
      if (next === at) break;
    }
    this.rest = text.slice(at);
    return inputs;
  }

  private readPaste(text: string, at: number, inputs: Input[]): number {
    const end = text.indexOf(PASTE_END, at);
    // The last few characters may be the start of the closing mark.
    const upTo = end < 0 ? Math.max(at, text.length - PASTE_END.length + 1) : end;
    const pasted = this.pasted + text.slice(at, upTo);
    this.pasted = end < 0 ? pasted : undefined;
    if (end < 0) return upTo;
    inputs.push({ type: 'paste', text: pasted });
    return end + PASTE_END.length;
  }

  private readKey(text: string, at: number, final: boolean, inputs: Input[]): number {
    const code = text.codePointAt(at) ?? 0;
    const char = String.fromCodePoint(code);
    if (char !== ESC) {
      if (code < 32 || code === 127) inputs.push(key(nameOfCode(code)));
      else if (!/\p{Cc}/u.test(char)) inputs.push({ type: 'text', text: char });
      return at + char.length;
    }
    const sequence = matchAt(SEQUENCE, text, at);
    if (sequence) {
      const [whole, parameters = '', last, letter = ''] = sequence;
      const input = decodeSequence(parameters, last ?? letter);
      if (whole === PASTE_START) this.pasted = '';
      else if (input) inputs.push(input);
      return at + whole.length;
    }
    if (!final && matchAt(UNFINISHED, text, at)) return at;
    const following = text.codePointAt(at + 1);
    if (following === undefined || following === 27) {
      inputs.push(key('Escape'));
      return at + 1;
    }
    inputs.push(key(nameOfCode(following).replace(/^(C-)?/, '$1M-')));
    return at + 1 + String.fromCodePoint(following).length;
  }
}

/** What a table of bindings looks an input up by: a key's name or the character. A paste has none. */
export const nameOf = (input: Input): string =>
  input.type === 'key' ? input.name : input.type === 'text' ? input.text : '';
