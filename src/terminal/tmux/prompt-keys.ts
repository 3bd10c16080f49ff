import { DEFAULT_KEYS } from './conf.js';
import type { Tmux } from './tmux.js';

/** The key sequences that open Rich Prompt, each of one key or of the prefix and a key. */
export async function promptKeys(tmux: Tmux): Promise<string[][]> {
  const [prefixes, bindings] = await Promise.all([
    tmux.run(['display-message', '-p', '#{prefix} #{prefix2}']),
    tmux.run(['list-keys']),
  ]);
  const bound = [
    ...bindings.matchAll(/^bind-key +(?:-r +)?-T (prefix|root) +\\?(\S+) +run-shell .*\bcs\S* prompt\b/gm),
  ];
  const keys = bound.length > 0 ? bound.map(([, table, key = '']) => [table, key]) : [['prefix', DEFAULT_KEYS.prompt]];
  const prefixKeys = prefixes.split(/\s+/).filter((key) => key && key !== 'None');
  return keys.flatMap(([table, key = '']) => (table === 'root' ? [[key]] : prefixKeys.map((prefix) => [prefix, key])));
}
