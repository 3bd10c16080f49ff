import { execa } from 'execa';

/** What a terminal keeps of one line while its program reads by lines; the rest is silently lost. */
const LINE_LIMIT = process.platform === 'linux' ? 4095 : 1023;

/** Whether the terminal would cut a line of `bytes` short. */
export async function wouldTruncate(tty: string, bytes: Buffer): Promise<boolean> {
  if (
    bytes.length <= LINE_LIMIT ||
    bytes
      .toString('latin1')
      .split(/[\r\n]/)
      .every((line) => line.length <= LINE_LIMIT)
  )
    return false;
  const { stdout } = await execa('stty', [process.platform === 'linux' ? '-F' : '-f', tty, '-a'], { reject: false });
  return /(^|\s)icanon\b/.test(stdout ?? '');
}
