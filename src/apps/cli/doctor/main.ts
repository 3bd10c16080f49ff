import { existsSync } from 'node:fs';
import { execa } from 'execa';
import type { Profile } from '../../../agents/profile.js';
import { within } from '../../../base/system/async.js';
import { findProgram } from '../../../base/system/files.js';
import { askRunningDaemon } from '../../../client/status.js';
import { ConfigFile } from '../../../core/config/config.js';
import type { DaemonStatus } from '../../../protocol/methods/daemon.js';
import { tmuxSocket } from '../../../protocol/paths.js';
import { findTmux } from '../../../terminal/tmux/program.js';
import { Tmux } from '../../../terminal/tmux/tmux.js';
import { type Check, check, type Finding } from './check.js';
import { checkServers } from './servers.js';
import { checkSystemd } from './systemd.js';

export { endDaemons } from '../../../base/system/daemons.js';
export { whyDaemonIsSilent } from './servers.js';

const VERSION_PATIENCE_MS = 20_000;

function nodeVersion(): Finding {
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
  if (major * 100 + minor < 2019) throw new Error(`${process.version} is too old; install Node 20.19 or newer`);
  return process.version;
}

async function agentVersion({ name, tested }: Profile): Promise<Finding> {
  const program = findProgram(name);
  if (!program) return `not installed (tested with ${tested})`;
  const asked = await within(VERSION_PATIENCE_MS, execa(program, ['--version'], { reject: false, stdin: 'ignore' }));
  if (!asked) return { warn: `\`${program} --version\` does not end; run it yourself to see why` };
  const version = asked.stdout?.match(/\d+\.\d+\.\d+/)?.[0] ?? 'an unknown version';
  const both = `${version} (tested with ${tested})`;
  return tested?.split(', ').includes(version)
    ? both
    : { warn: `${both}; if its messages are held as "unrecognized", extend its profile in the config` };
}

function soundConfig(config: ConfigFile, daemon: DaemonStatus | undefined): Finding {
  const own = config.read().profiles.flatMap(({ fault }) => fault ?? []);
  const faults = new Set([...own, ...(daemon?.profile_faults ?? [])]);
  if (faults.size > 0) throw new Error([...faults].join('; '));
  return existsSync(config.path) ? config.path : `none at ${config.path}, and none is needed`;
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
  const tmux = findTmux().then((program) => new Tmux(program, socket));
  const status = askRunningDaemon(socket, 'daemon.status');
  const servers = checkServers(socket, tmux, status);
  return Promise.all([
    check('node', nodeVersion),
    servers.tmux,
    check('config', async () => soundConfig(config, await status.catch(() => undefined))),
    servers.state,
    servers.daemon,
    servers.paths,
    check('clipboard', clipboardTool),
    checkSystemd(),
    ...agents.map((profile) => check(profile.name, () => agentVersion(profile))),
  ]);
}
