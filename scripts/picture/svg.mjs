// Draws what `tmux capture-pane -e` printed as an SVG.
import stringWidth from 'string-width';

const CELL = { width: 8.4, height: 17 };
const MARGIN = 10;
const THEMES = {
  dark: { ink: '#d8dee9', paper: '#1b1e24', named: '000 e06c75 98c379 e5c07b 61afef c678dd 56b6c2 ccc 777' },
  light: { ink: '#222', paper: '#fff', named: '000 c01c28 26792f a2734c 12488b a347ba 0e7c8a bbb 666' },
};

function indexed(number, { named }) {
  if (number < 16) return `#${named.split(' ')[number > 8 ? number - 8 : number]}`;
  if (number >= 232) return `rgb(${Array(3).fill(8 + 10 * (number - 232))})`;
  const levels = [36, 6, 1].map((unit) => Math.floor((number - 16) / unit) % 6);
  return `rgb(${levels.map((level) => level && 55 + 40 * level)})`;
}

const SWITCHES = {
  1: { bold: true },
  2: { dim: true },
  7: { inverse: true },
  22: { bold: false, dim: false },
  27: { inverse: false },
  39: { ink: undefined },
  49: { paper: undefined },
};

function restyled(style, parameters, theme) {
  const codes = parameters.split(';').map(Number);
  let next = { ...style };
  while (codes.length > 0) {
    const code = codes.shift();
    const [tens, units] = [Math.floor(code / 10), code % 10];
    const layer = { 3: 'ink', 9: 'ink', 4: 'paper', 10: 'paper' }[tens];
    if (code === 0) next = {};
    else if (SWITCHES[code]) Object.assign(next, SWITCHES[code]);
    else if (layer && units < 8) next[layer] = indexed(tens > 4 ? units + 8 : units, theme);
    else if (layer) next[layer] = codes.shift() === 5 ? indexed(codes.shift(), theme) : `rgb(${codes.splice(0, 3)})`;
  }
  return next;
}

const escaped = (text) => text.replace(/[&<>]/g, (char) => `&#${char.charCodeAt(0)};`);
const at = (cells, unit) => Number((MARGIN + cells * unit).toFixed(1));

function shapesOf(text, style, column, row, theme) {
  const colours = [style.ink ?? theme.ink, style.paper ?? theme.paper];
  const [ink, paper] = style.inverse ? colours.reverse() : colours;
  const box = `x="${at(column, CELL.width)}" y="${at(row, CELL.height)}" height="${CELL.height}"`;
  const width = (part) => (stringWidth(part) * CELL.width).toFixed(1);
  const shapes = paper === theme.paper ? [] : [`<rect ${box} width="${width(text)}" fill="${paper}"/>`];
  const look = `fill="${ink}"${style.bold ? ' font-weight="bold"' : ''}${style.dim ? ' opacity=".6"' : ''}`;
  for (const { 0: words, index } of text.matchAll(/\S+( \S+)*/g)) {
    const place = `x="${at(column + stringWidth(text.slice(0, index)), CELL.width)}" y="${at(row + 0.78, CELL.height)}"`;
    shapes.push(`<text ${place} textLength="${width(words)}" ${look}>${escaped(words)}</text>`);
  }
  return shapes;
}

export function screenToSvg(screen, { columns, rows, themeName = 'dark' }) {
  const theme = THEMES[themeName];
  const shapes = [];
  let style = {};
  for (const [row, line] of screen
    .replace(/\x1b\][^\x1b]*\x1b\\|[\x0e\x0f]/g, '')
    .split('\n')
    .entries()) {
    let column = 0;
    for (const [text, parameters] of line.matchAll(/\x1b\[([\d;:]*)m|[^\x1b]+/g)) {
      if (parameters !== undefined) style = restyled(style, parameters, theme);
      else {
        shapes.push(...shapesOf(text, style, column, row, theme));
        column += stringWidth(text);
      }
    }
  }
  const size = `width="${at(columns, CELL.width) + MARGIN}" height="${at(rows, CELL.height) + MARGIN}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="14">`,
    '<title>A terminal</title>',
    `<rect width="100%" height="100%" rx="6" fill="${theme.paper}"/>`,
    ...shapes,
    '</svg>\n',
  ].join('\n');
}
