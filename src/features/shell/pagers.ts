/** Each takes precedence over its program's own settings. READNULLCMD is what zsh runs for a bare `<file`. */
const PAGER_VARIABLES = [
  ...['PAGER', 'MANPAGER', 'GIT_PAGER', 'SYSTEMD_PAGER', 'GH_PAGER', 'GLAB_PAGER', 'JJ_PAGER', 'AWS_PAGER'],
  ...['BAT_PAGER', 'DELTA_PAGER', 'PSQL_PAGER', 'PERLDOC_PAGER', 'RI_PAGER', 'READNULLCMD'],
];

const REPLACES_SHELL = /(^|[;&|({\n])\s*(exec\s+[^\s\d<>&{]|omz\s+reload\b)/;

/**
 * The variables to set to `cat` while `command` runs. One that it names is left for it to read or set, and a shell
 * that it puts in the tab would keep them all.
 */
export const pagersToStop = (command: string): string[] =>
  REPLACES_SHELL.test(command) ? [] : PAGER_VARIABLES.filter((name) => !new RegExp(`\\b${name}\\b`).test(command));
