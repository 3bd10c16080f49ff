/** Returns a repeatable source of numbers from 0 up to 1 (a Lehmer generator). */
export function seeded(seed) {
  let state = seed % 2147483647 || 1;
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}
