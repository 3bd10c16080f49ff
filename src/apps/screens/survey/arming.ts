import type { Notice } from '../kit/notice.js';

const QUIET_MS = 500;

export const KEYS_IGNORED: Notice = { text: 'Keys count again after a pause.', tone: 'warning' };

/** Says whether keys may answer: only after a pause, so that those meant for something else do not. */
export class Arming {
  armed = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly onArmed: () => void) {}

  disarm(): void {
    this.armed = false;
    clearTimeout(this.timer);
    const arm = () => {
      if (this.timer !== timer) return;
      this.armed = true;
      this.onArmed();
    };
    // After a stall, timers run before the keys that arrived meanwhile are read.
    const timer = setTimeout(() => setImmediate(arm), QUIET_MS);
    this.timer = timer;
  }
}
