import type { Profile } from '../../../agents/profile.js';

type Input = { key: string } | { erase: number };

/** With nothing to `send`, the search is over. */
type Step = { afterMs: number; send: Input } | { afterMs: number };

/** A screen that has stayed for this long is not half drawn. */
const DRAWN_MS = 300;

/**
 * Looks for the key that submits, in an agent whose usual one has only made new lines. A slow agent shows its input late, so
 * nothing follows an erasure until the text is seen as it was pasted: a second one would eat the end of the message.
 */
export class OtherKeys {
  private readonly keys: string[];
  /** Keyed by the number that the pane's stamp has once that input is sent. */
  private readonly inputs = new Map<number, Input>();

  constructor(
    private readonly profile: Profile,
    used = profile.submit,
  ) {
    this.keys = [...new Set([profile.submit, ...profile.otherSubmits])].filter((key) => key !== used);
  }

  next(stamp: number, newlines: number): Step {
    const { stallMs } = this.profile;
    const last = this.inputs.get(stamp);
    const erased = !!last && 'erase' in last;
    if (newlines > 0) return erased ? { afterMs: stallMs } : this.send(stamp, DRAWN_MS, { erase: newlines });
    const tried = [...this.inputs].filter(([number, input]) => number <= stamp && 'key' in input).length;
    const key = this.keys[tried];
    // A key that shows no effect yet may still be the right one.
    const afterMs = erased ? DRAWN_MS : stallMs / 3;
    return key === undefined ? { afterMs } : this.send(stamp, afterMs, { key });
  }

  private send(stamp: number, afterMs: number, send: Input): Step {
    this.inputs.set(stamp + 1, send);
    return { afterMs, send };
  }
}
