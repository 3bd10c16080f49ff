import { execa } from 'execa';
import { findProgram } from '../../base/system/files.js';
import { CsError } from '../../protocol/errors.js';

export interface TmuxProgram {
  path: string;
  version: string;
  /** 303 for 3.3a; a build from git counts as the newest. */
  release: number;
}

const OLDEST_RELEASE = 302;
/** Cron's PATH lacks the folders that Homebrew and local builds use. */
const CRON_PATH = /^\/usr\/bin:\/bin(:|$)/;
const INSTALL = 'install tmux 3.2a or newer (`apt-get install tmux` or `brew install tmux`)';

export async function findTmux(searchPath = process.env.PATH || '/usr/bin:/bin'): Promise<TmuxProgram> {
  const path = findProgram(
    'tmux',
    CRON_PATH.test(searchPath) ? `${searchPath}:/usr/local/bin:/opt/homebrew/bin` : searchPath,
  );
  if (!path) throw new CsError('failed', `tmux is not on the PATH; ${INSTALL}`);
  const { stdout, failed } = await execa(path, ['-V'], { reject: false });
  if (failed) throw new CsError('failed', `${path} does not run; ${INSTALL}`);
  const version = stdout.replace(/^tmux /, '').trim();
  const [, major, minor] = version.match(/(\d+)\.(\d+)/) ?? [];
  const release = major ? Number(major) * 100 + Number(minor) : Number.POSITIVE_INFINITY;
  if (release < OLDEST_RELEASE) throw new CsError('failed', `tmux ${version} is too old; ${INSTALL}`);
  return { path, version, release };
}
