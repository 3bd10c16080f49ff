import { toWireError } from '../../../protocol/errors.js';
import type { Viewport } from './editor/state.js';
import { textColumns } from './page.js';
import { type Line, span, wrapWithin } from './styled.js';
import { sanitisedLine } from './text.js';

/** A message shown above the key hints until the next key press. */
export interface Notice {
  text: string;
  tone: 'good' | 'warning' | 'bad';
}

export const noticeOf = (error: unknown): Notice => ({ text: toWireError(error).message, tone: 'bad' });

export const noticeLines = ({ text, tone }: Notice, size: Viewport): Line[] =>
  wrapWithin([span(sanitisedLine(text), tone)], textColumns(size), size.rows >= 8 ? 3 : 2);
