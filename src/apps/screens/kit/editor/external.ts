import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { CsError } from '../../../../protocol/errors.js';
import type { FullScreen } from '../full-screen.js';
import { withUnixNewlines } from '../text.js';

/** `editor` is a shell command line, such as `code --wait`. */
export async function editFile(terminal: FullScreen, file: string, editor?: string): Promise<void> {
  const command = editor || process.env.VISUAL || process.env.EDITOR || 'vi';
  // A Ctrl+C is the editor's.
  const ignore = () => {};
  process.on('SIGINT', ignore);
  const [code] = await terminal
    .suspend(() =>
      once(spawn('/bin/sh', ['-c', `${command} "$1"`, 'sh', file], { stdio: 'inherit', cwd: dirname(file) }), 'exit'),
    )
    .finally(() => process.off('SIGINT', ignore));
  if (code === 127) throw new CsError('failed', `the editor "${command}" was not found; set $EDITOR`);
}

export async function editText(terminal: FullScreen, text: string): Promise<string> {
  const file = join(mkdtempSync(join(tmpdir(), 'cs-')), 'answer.md');
  try {
    writeFileSync(file, text);
    await editFile(terminal, file);
    return withUnixNewlines(readFileSync(file, 'utf8'));
  } finally {
    rmSync(dirname(file), { recursive: true, force: true });
  }
}
