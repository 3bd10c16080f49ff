import { relative } from 'node:path';
import { HOLDS } from '../../../protocol/holds.js';
import type { PromptTarget } from '../../../protocol/methods/drafts.js';
import type { MessageView, TabState } from '../../../protocol/views.js';
import type { Viewport } from '../kit/editor/state.js';
import type { Notice } from '../kit/notice.js';
import { type Hint, hintLine, textColumns } from '../kit/page.js';
import { joined, type Line, type Style, span, spread, widthOfLine } from '../kit/styled.js';
import { sanitisedLine } from '../kit/text.js';

const STATE_STYLES: Record<TabState, Style> = {
  starting: 'muted',
  idle: 'good',
  busy: 'warning',
  blocked: 'bad',
  unknown: 'muted',
  exited: 'bad',
};

const HINTS: Hint[] = [
  ['ctrl+s', 'send'],
  ['esc', 'hide'],
  ['↑', 'history'],
  ['ctrl+v', 'image'],
  ['ctrl+g', '$EDITOR'],
  ['ctrl+z', 'undo'],
  ['ctrl+pgup/pgdn', 'switch tab'],
];

export function promptHeader({ tab, draft, surveys }: PromptTarget, size: Viewport): Line[] {
  const width = textColumns(size);
  const held = tab.hold && tab.hold !== tab.state ? ` (${tab.hold})` : '';
  const status = joined(
    [
      [span(`● ${tab.state}`, STATE_STYLES[tab.state])],
      [span(`${tab.queue_depth} queued${held}`, tab.queue_depth > 0 ? 'warning' : 'muted')],
    ],
    span(' · ', 'muted'),
  );
  const target = [
    span(sanitisedLine(tab.name), 'bold', 'accent'),
    span(` ${sanitisedLine(tab.agent ?? 'shell')}`, 'muted'),
  ];
  const inWorkspace = relative(tab.workspace, draft);
  const aside =
    surveys > 0
      ? span(` ${surveys} ${surveys > 1 ? 'surveys' : 'survey'} waiting`, 'warning')
      : span(` ${sanitisedLine(inWorkspace.startsWith('..') ? draft : inWorkspace)}`, 'muted');
  const tail = widthOfLine([aside]) < width ? [aside] : [];
  return [spread(target, status, width), [span('─'.repeat(width - widthOfLine(tail)), 'muted'), ...tail]];
}

export const promptHints = (size: Viewport): Line => hintLine(HINTS, textColumns(size));

export const receiptOf = ({ tab, hold }: MessageView): Notice =>
  hold
    ? { text: `Queued for ${tab}: ${HOLDS[hold].cause}.`, tone: 'warning' }
    : { text: `Queued for ${tab}.`, tone: 'good' };
