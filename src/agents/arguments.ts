/** Which words of an agent's command line choose a conversation or submit a prompt. */
export interface Grammar {
  /** Flags that choose a conversation or give a prompt, with their value if they take one. */
  choosers: RegExp;
  /** Flags that take no value, and those that take any number. Any other takes one. */
  switches: RegExp;
  lists?: RegExp;
  /** A positional argument is the working directory, not a prompt. */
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

/** The first of `wanted` that `args` have. Each is a flag, or a flag, a space and the start of its value. */
export function findFlag(args: string[], wanted: string[]): string | undefined {
  const words = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
  const given = words.flatMap((word, index) => {
    const [, flag, attached] = word.match(/^(--[^=]+|-[^-])=?(.*)$/s) ?? [];
    return flag ? [{ flag, value: (attached || words[index + 1] || '').trimStart() }] : [];
  });
  return wanted.find((entry) => {
    const [name, start = ''] = entry.split(' ');
    return given.some(({ flag, value }) => flag === name && value.startsWith(start));
  });
}
