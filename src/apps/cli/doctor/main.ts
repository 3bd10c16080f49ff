import { existsSync } from 'node:fs';
import { execa } from 'execa';
import type { Profile } from '../../../agents/profile.js';
import { damagedFiles } from '../../../base/store/folder.js';
import { findProgram } from '../../../base/system/files.js';
import { askRunningDaemon } from '../../../client/status.js';
import { ConfigFile } from '../../../core/config/config.js';
import { toWireError } from '../../../protocol/errors.js';
import { stateDir, tmuxSocket } from '../../../protocol/paths.js';
import { findTmux } from '../../../terminal/tmux/program.js';
import type { Check } from './check.js';
import { checkSystemd } from './systemd.js';

type Finding = string | { warn: string };

async function check(name: string, find: () => Finding | Promise<Finding>): Promise<Check> {
  try {
    const finding = await find();
    return typeof finding === 'string'
      ? { name, status: 'ok', detail: finding }
      : { name, status: 'warn', detail: finding.warn };
  } catch (error) {
    return { name, status: 'fail', detail: toWireError(error).message };
  }
}

function nodeVersion(): Finding {
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
  if (major * 100 + minor < 2019) throw new Error(`${process.version} is too old; install Node 20.19 or newer`);
  return process.version;
}

async function agentVersion({ name, tested }: Profile): Promise<Finding> {
  const program = findProgram(name);
  if (!program) return `not installed (tested with ${tested})`;
  const { stdout } = await execa(program, ['--version'], { reject: false, timeout: 30_000, stdin: 'ignore' });
  const version = stdout?.match(/\d+\.\d+\.\d+/)?.[0] ?? 'an unknown version';
  const both = `${version} (tested with ${tested})`;
  return version === tested
    ? both
    : { warn: `${both}; if its messages are held as "unrecognized", extend its profile in the config` };
}

function storedState(socket: string): Finding {
  const damaged = damagedFiles(stateDir(socket));
  return damaged.length === 0
    ? stateDir(socket)
    : { warn: `set aside as unreadable: ${damaged.join(', ')}; mend or delete them` };
}

function clipboardTool(): Finding {
  const tools = ['wl-paste', 'xclip', 'pngpaste'];
  return (
    tools.find((tool) => findProgram(tool)) ??
    `none of ${tools.join(', ')}; Rich Prompt takes images by path without one`
  );
}

export function runChecks(): Promise<Check[]> {
  const socket = tmuxSocket();
  const config = new ConfigFile();
  const agents = config.readOrLastGood().profiles.filter(({ tested }) => tested);
  return Promise.all([
    check('node', nodeVersion),
    check('tmux', async () => `${(await findTmux()).version}, socket ${socket}`),
    check(
      'config',
      () => config.read() && (existsSync(config.path) ? config.path : `none at ${config.path}, and none is needed`),
    ),
    check('state', () => storedState(socket)),
    check('daemon', async () => {
      const status = await askRunningDaemon(socket, 'daemon.status');
      return status
        ? `pid ${status.pid}, version ${status.version}, ${status.tabs} tabs`
        : 'not running; the next command starts it';
    }),
    check('clipboard', clipboardTool),
    checkSystemd(),
    ...agents.map((profile) => check(profile.name, () => agentVersion(profile))),
  ]);
}
