// What ssh runs on a node. Its login shell may be fish or csh, so each script is one line for sh, without a backslash or !.
import { quote } from 'shlex';

/** Where `--install` puts its copy. */
const INSTALLED = '"$HOME/.local/share/cs-tmux"';

export const NO_NODE = 'cs-tmux: no Node';
export const NO_CS = 'cs-tmux: not installed';
export const READY_TO_INSTALL = 'cs-tmux: ready to install';
export const GIT_FOLLOWS = 'cs-tmux: git follows';

// ssh's own PATH lacks what a login adds: nvm, Homebrew, and the agents that tabs will run.
const LOGIN_PATH = [
  'login=$("$SHELL" -lic /usr/bin/env </dev/null 2>/dev/null | sed -n "/^PATH=/{s///p;q;}")',
  'if test -n "$login"; then PATH=$login:$PATH; fi',
  'PATH=$PATH:$HOME/.local/bin:/usr/local/bin:/opt/homebrew/bin',
  'export PATH',
];

const NEEDS_NODE = `case $(node -v 2>/dev/null) in v20.19.*|v20.[2-9][0-9].*|v2[1-9].*|v[3-9][0-9].*) ;; *) echo ${NO_NODE} >&2; exit 127;; esac`;

const script = (...lines: string[]) => `/bin/sh -c ${quote([...LOGIN_PATH, ...lines].join('; '))}`;

/** `command` is the node's setting of that name: a shell command line of the user's. */
export function linkCommand(command: string | undefined): string {
  if (command) return script(`${command} link`);
  return script(
    NEEDS_NODE,
    `if test -f ${INSTALLED}/bin/cs.cjs; then exec node ${INSTALLED}/bin/cs.cjs link; fi`,
    'if command -v cs-tmux >/dev/null; then exec cs-tmux link; fi',
    `echo ${NO_CS} >&2`,
    'exit 127',
  );
}

/** The far end of a push or a fetch. The clone's hooks are for its branches, which neither touches. */
export const gitCommand = (service: 'receive-pack' | 'upload-pack', dir: string): string =>
  script('echo', `echo ${GIT_FOLLOWS}`, `exec git -c core.hooksPath=/dev/null ${service} ${quote(dir)}`);

/** Runs the program on its standard input, which is given the folder to install in. */
export const installCommand = (): string => script(NEEDS_NODE, `echo ${READY_TO_INSTALL}`, `exec node - ${INSTALLED}`);
