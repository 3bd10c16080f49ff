// Why a message ended as it did. A receipt's `reason` is one of these.

/** Why a prompt's turn failed. */
// biome-ignore format: a list of words
export const TURN_REASONS = [
  'rate-limit', 'signed-out', 'api-error', 'incomplete', 'interrupted', 'rejected', 'exited', 'agent-running',
  'line-too-long', 'text-unreadable', 'reply-not-stored', 'no-fresh', 'restart', 'close', 'pane-gone',
] as const;
// biome-ignore format: a list of words
export const FAILED_REASONS = [
  ...TURN_REASONS, 'dependency', 'check', 'bad-reply', 'conflict', 'branch', 'commit', 'commit-hook', 'no-change',
  'unfinished', 'flagged', 'time-limit', 'blocked', 'review',
] as const;
// biome-ignore format: a list of words
export const UNCONFIRMED_REASONS = [
  'composer-changed', 'no-echo', 'not-submitted', 'enter-is-newline', 'not-carried-on', 'exited', 'restart', 'close',
  'pane-gone',
] as const;
export const DROPPED_REASONS = ['restart', 'close', 'pane-gone'] as const;
export const CANCELLED_REASONS = ['withdrawn', 'revoked'] as const;

export type TurnReason = (typeof TURN_REASONS)[number];
export type FailedReason = (typeof FAILED_REASONS)[number];
export type UnconfirmedReason = (typeof UNCONFIRMED_REASONS)[number];
export type DroppedReason = (typeof DROPPED_REASONS)[number];
export type CancelledReason = (typeof CANCELLED_REASONS)[number];
export type Reason = FailedReason | UnconfirmedReason | CancelledReason | 'no-reply-seen';

/** The agent did reply, and the message failed on what came after. */
// biome-ignore format: a list of words
export const JUDGED_REASONS: Reason[] = [
  'check', 'bad-reply', 'commit', 'commit-hook', 'no-change', 'unfinished', 'flagged', 'blocked', 'review',
];

/** `cs task accept` overrules these. */
export const ACCEPTABLE_REASONS: string[] = ['flagged', 'no-change', 'review'] satisfies Reason[];
/** A run's task that fails for one of these needs the person, as only they can say how it goes on. */
export const REASONS_FOR_THE_PERSON: string[] = ['blocked', 'bad-reply', ...ACCEPTABLE_REASONS];
