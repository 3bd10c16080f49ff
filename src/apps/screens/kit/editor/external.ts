import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { runEditor } from '../../../../base/system/editor.js';
import type { FullScreen } from '../full-screen.js';
import { withUnixNewlines } from '../text.js';

export async function editFile(terminal: FullScreen, file: string, editor?: string): Promise<void> {
  await terminal.suspend(() => runEditor(file, editor));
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
