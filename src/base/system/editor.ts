import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { dirname } from 'node:path';
import { CsError } from '../../protocol/errors.js';

/** Returns its exit code. `editor` is a shell command line, such as `code --wait`. */
export async function runEditor(file: string, editor?: string): Promise<number | null> {
  const command = editor || process.env.VISUAL || process.env.EDITOR || 'vi';
  // Leaves Ctrl+C to the editor.
  const ignore = () => {};
  process.on('SIGINT', ignore);
  const child = spawn('/bin/sh', ['-c', `${command} "$1"`, 'sh', file], { stdio: 'inherit', cwd: dirname(file) });
  const [code] = await once(child, 'exit').finally(() => process.off('SIGINT', ignore));
  if (code === 127) throw new CsError('failed', `the editor "${command}" was not found; set $EDITOR`);
  return code;
}
