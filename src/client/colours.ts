// One state has one colour, on every screen.
import type { TabState } from '../protocol/views.js';

/** Mid-tones of the 256-colour palette, which read on dark and light backgrounds alike. */
export const COLOURS = { accent: 99, code: 32, good: 29, warning: 166, bad: 167, muted: 244 };

export type Colour = keyof typeof COLOURS;

export const STATE_COLOURS: Record<TabState | 'needs you' | 'limited' | 'failed' | 'unread' | 'queued', Colour> = {
  starting: 'muted',
  idle: 'good',
  busy: 'code',
  blocked: 'warning',
  unknown: 'muted',
  exited: 'bad',
  'needs you': 'warning',
  limited: 'warning',
  failed: 'bad',
  unread: 'accent',
  queued: 'muted',
};

export const painted = (text: string, colour: Colour, bold = false): string =>
  `\x1b[${bold ? '1;' : ''}38;5;${COLOURS[colour]}m${text}\x1b[m`;
