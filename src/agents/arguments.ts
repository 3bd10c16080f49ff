import type { Grammar } from './conversations/archive.js';

const isFlag = (word: string) => word.startsWith('-');

/**
 * For each of an agent's arguments, whether it is a setting. The rest choose a conversation or are a first prompt,
 * which a resumed agent must not be given again.
 */
export function markSettings(args: string[], { choosers, switches, lists }: Grammar): boolean[] {
  let taking: { kept: boolean; many: boolean } | undefined;
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  return args.map((word, index) => {
    if (index >= end) return false;
    if (!isFlag(word)) {
      const kept = taking?.kept ?? false;
      if (!taking?.many) taking = undefined;
      return kept;
    }
    const [flag = '', value] = word.split('=');
    const kept = !choosers.test(flag);
    taking = value !== undefined || switches.test(flag) ? undefined : { kept, many: lists?.test(flag) ?? false };
    return kept;
  });
}
