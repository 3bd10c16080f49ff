/** Each is a search of the whole screen. */
const MOST_ROWS = 40;

/** A condition for tmux: the pane still shows each of these rows. What a format or a pattern would read is a wildcard. */
export function onScreen(rows: string[]): string {
  const patterns = rows.slice(-MOST_ROWS).map((row) => row.replace(/[\s#,{}*?[\]\\%]+/gu, '*'));
  return `#{==:${patterns.map((pattern) => `#{?#{C:${pattern}*},,missing}`).join('')},}`;
}
