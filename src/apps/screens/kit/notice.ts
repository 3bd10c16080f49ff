import { toWireError } from '../../../protocol/errors.js';
import type { Viewport } from './editor/state.js';
import { textColumns } from './page.js';
import { type Line, span, wrapWithin } from './styled.js';
import { sanitisedLine } from './text.js';

/** A word to the person, shown above the keys until their next one. */
export interface Notice {
  text: string;
  tone: 'good' | 'warning' | 'bad';
}

export const noticeOf = (error: unknown): Notice => ({ text: toWireError(error).message, tone: 'bad' });

export const noticeLines = ({ text, tone }: Notice, size: Viewport): Line[] =>
  wrapWithin([span(sanitisedLine(text), tone)], textColumns(size), size.rows >= 8 ? 3 : 2);
