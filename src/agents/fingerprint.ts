import { squeeze } from '../protocol/text.js';

/** The part of a prompt that every agent records unchanged: gemini completes `@` paths, and all trim or wrap. */
export const fingerprint = (prompt: string): string => squeeze(prompt.replace(/@\S*/g, ''));

/** Enough of a prompt to find it on a screen. */
export const promptStart = (prompt: string): string => fingerprint(prompt).slice(0, 200);

/** The items whose last prompt is furthest down in `shown`. Prompts and `shown` are fingerprints. */
export function shownLast<Item>(items: Item[], shown: string, promptOf: (item: Item) => string | undefined): Item[] {
  const reach = (item: Item) => {
    const prompt = promptOf(item);
    const at = prompt ? shown.lastIndexOf(prompt) : -1;
    return at < 0 ? 0 : at + (prompt?.length ?? 0);
  };
  const furthest = Math.max(...items.map(reach));
  return items.filter((item) => furthest > 0 && reach(item) === furthest);
}
