/** Which words of an agent's command line choose a conversation or submit a prompt. */
export interface Grammar {
  /** Flags that do, with their value if they take one. */
  choosers: RegExp;
  /** Flags that take no value, and those that take any number. Any other takes one. */
  switches: RegExp;
  lists?: RegExp;
  /** A word that follows no flag is where it works, and not a prompt. */
  takesDirectory?: boolean;
}

const isFlag = (word: string) => word.startsWith('-');

/**
 * For each of an agent's arguments, whether it is a setting. The rest choose a conversation or are a first prompt,
 * which a resumed agent must not be given again.
 */
export function markSettings(
  args: string[],
  { choosers, switches, lists, takesDirectory = false }: Grammar,
): boolean[] {
  let taking: { kept: boolean; many: boolean } | undefined;
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  return args.map((word, index) => {
    if (index >= end) return false;
    if (!isFlag(word)) {
      const kept = taking?.kept ?? takesDirectory;
      if (!taking?.many) taking = undefined;
      return kept;
    }
    const [flag = '', value] = word.split('=');
    const kept = !choosers.test(flag);
    taking = value !== undefined || switches.test(flag) ? undefined : { kept, many: lists?.test(flag) ?? false };
    return kept;
  });
}
