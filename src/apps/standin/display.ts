import stringWidth from 'string-width';

interface State {
  history: string[];
  draft: string;
  busy: boolean;
  dialog?: string;
}

const LONGEST_SHOWN = 800;
const dim = (text: string) => `\x1b[2m${text}\x1b[22m`;

function wrap(text: string, width: number): string[] {
  return text
    .replaceAll('\t', ' ')
    .split('\n')
    .flatMap((line) => {
      const rows = [''];
      for (const char of line) {
        if (stringWidth(rows.at(-1) + char) > width) rows.push('');
        rows[rows.length - 1] += char;
      }
      return rows;
    });
}

const hanging = (rows: string[]) => rows.map((row, index) => (index > 0 ? `  ${row}` : row));

/** The stand-in's screen, as templates/agents/standin.toml describes it. */
export class Display {
  state: State = { history: [], draft: '', busy: false };

  open(): void {
    process.stdout.write('\x1b[?2004h');
    this.say('Stand-in agent: scripted, with no model behind it.');
  }

  blank(): void {
    process.stdout.write('\x1b[?25l\x1b[2J');
  }

  say(text: string): void {
    const shown = text.length > LONGEST_SHOWN ? `${text.slice(0, 60)}…${text.slice(-60)}` : text;
    const rows = hanging(wrap(shown.trimEnd(), process.stdout.columns - 3));
    this.update({ history: [...this.state.history.slice(-200), ...rows] });
  }

  update(changes: Partial<State>): void {
    this.state = { ...this.state, ...changes };
    const { history, draft, busy, dialog } = this.state;
    const { columns, rows: height } = process.stdout;
    const folded = draft.length > LONGEST_SHOWN || draft.split('\n').length > 10;
    const typed = wrap(folded ? `[pasted ${draft.length} characters]` : draft, columns - 3);
    const rule = '═'.repeat(columns);
    const composer = [
      rule,
      ...hanging([`» ${typed[0] || (draft ? '' : dim('Type a message'))}`, ...typed.slice(1)]),
      rule,
    ];
    const bottom = dialog
      ? ['', dialog, '❯ 1. Yes', '  2. No']
      : [...composer, busy ? 'working · esc to interrupt' : 'stand-in'];
    const rows = [...history, ...bottom].slice(-height);
    const caret = dialog ? '' : `\x1b[${rows.length - 2};${3 + stringWidth(typed.at(-1) ?? '')}H\x1b[?25h`;
    const title = `\x1b]2;stand-in: ${busy ? 'working' : 'ready'}\x07`;
    process.stdout.write(`\x1b[?25l\x1b[H${rows.map((row) => `\x1b[2K${row}`).join('\r\n')}\x1b[J${caret}${title}`);
  }
}
