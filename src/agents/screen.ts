export interface Row {
  text: string;
  /** The same, with spaces for the dim characters in which placeholders and suggestions are drawn. */
  solid: string;
  /** Each run of text, by the index at which it begins. */
  runs: { at: number; background: string; foreground: string }[];
}

export interface Screen {
  rows: Row[];
  cursor: { x: number; y: number; visible: boolean };
}

const TOKEN = /\x1b\[([\d;:]*)m|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|([^\x1b\x0e\x0f]+)/g;

interface Style {
  dim: boolean;
  inverse: boolean;
  background: string;
  foreground: string;
}

const PLAIN: Style = { dim: false, inverse: false, background: '49', foreground: '39' };

function restyle(style: Style, parameters: string): void {
  const codes = parameters.split(';');
  for (let at = 0; at < codes.length; at++) {
    const code = codes[at];
    if (code === '38' || code === '48' || code === '58') {
      const length = codes[at + 1] === '2' ? 4 : 2;
      if (code !== '58')
        style[code === '48' ? 'background' : 'foreground'] = codes.slice(at, at + length + 1).join(';');
      at += length;
    } else if (code === '0' || code === '') Object.assign(style, PLAIN);
    else if (code && /^(4|10)\d$/.test(code)) style.background = code;
    else if (code && /^[39]\d$/.test(code)) style.foreground = code;
    else if (code === '2' || code === '22') style.dim = code === '2';
    else if (code === '7' || code === '27') style.inverse = code === '7';
  }
}

/** Reads `capture-pane -e`, in which a style carries over from one row to the next. */
export function parseRows(capture: string): Row[] {
  const style = { ...PLAIN };
  return capture
    .replace(/\n$/, '')
    .split('\n')
    .map((line) => {
      let [text, solid, caretLength] = ['', '', 0];
      const runs: Row['runs'] = [];
      for (const [, parameters, run] of line.replaceAll('\u00a0', ' ').matchAll(TOKEN)) {
        if (parameters !== undefined) restyle(style, parameters);
        if (!run) continue;
        // A caret drawn on a placeholder's first letter is inverse, not dim.
        if (style.dim && caretLength) solid = solid.slice(0, -caretLength) + ' '.repeat(caretLength);
        runs.push({
          at: text.length,
          background: style.inverse ? 'inverse' : style.background,
          foreground: style.foreground,
        });
        text += run;
        solid += style.dim ? ' '.repeat(run.length) : run;
        caretLength = style.inverse && !style.dim && run.length <= 2 ? run.length : 0;
      }
      return { text: text.trimEnd(), solid: solid.trimEnd(), runs };
    });
}

export const backgroundAt = ({ runs }: Row, index: number): string | undefined =>
  runs.findLast(({ at }) => at <= index)?.background;

/** Undefined for the terminal's own. */
export function colourAt({ runs }: Row, index: number): string | undefined {
  const { foreground } = runs.findLast(({ at }) => at <= index) ?? {};
  return foreground === PLAIN.foreground ? undefined : foreground;
}

export const textOf = (rows: Row[]): string => rows.map((row) => row.text).join('\n');
