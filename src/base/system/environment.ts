type Env = Record<string, string | undefined>;

const NOT_INHERITED = [
  // Another tab's identity.
  /^CHAN_|^CS_TASK$/,
  // A git hook's, which would tie every git command in the tab to that repository.
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|PREFIX|COMMON_DIR|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH)$/,
  /^GIT_(CONFIG_PARAMETERS|EXEC_PATH|REFLOG_ACTION|NAMESPACE|PUSH_.*|AUTHOR_DATE)$/,
  // The caller's terminal and shell.
  /^(TMUX|TMUX_PANE|TERM|TERM_PROGRAM|TERM_PROGRAM_VERSION|COLUMNS|LINES|PWD|OLDPWD|SHLVL|_)$/,
];

/** A git hook is also given the commit's author and a do-nothing editor, which outside one are the user's choice. */
const HOOK_ONLY = /^GIT_(AUTHOR_(NAME|EMAIL)|EDITOR)$/;

export function inheritable(env: Env): Record<string, string> {
  const rules = env.GIT_INDEX_FILE || env.GIT_DIR ? [...NOT_INHERITED, HOOK_ONLY] : NOT_INHERITED;
  const kept = Object.entries(env).filter(
    (entry): entry is [string, string] =>
      entry[1] !== undefined && /^[A-Za-z_]\w*$/.test(entry[0]) && !rules.some((rule) => rule.test(entry[0])),
  );
  return Object.fromEntries(kept);
}
