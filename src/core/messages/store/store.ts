import type { Reason } from '../../../protocol/reasons.js';
import type { MessageState } from '../../../protocol/views.js';
import type { Message } from '../message.js';

/** The few fields by which a listing chooses among very many receipts. */
export type Heading = Pick<Message, 'id' | 'seq' | 'tabId' | 'tab' | 'group' | 'workspace'>;

export interface Scan {
  /** Include the messages that tasks have sent. */
  withParts?: boolean;
  tabId?: string;
  /** The tab or the pool that it was sent to. */
  home?: string;
  states?: readonly MessageState[];
  /** Queued, typed or ended at this time or later. */
  since?: number;
  beforeSeq?: number;
  count: number;
}

export interface Imported {
  message: Message;
  body: Buffer | undefined;
  reply: string | undefined;
}

export interface Period {
  since: number;
  until: number;
}

/** The messages of one tab that ended in one way. */
export interface Tally extends Omit<Heading, 'id' | 'seq'> {
  state: MessageState;
  reason: Reason | null;
  count: number;
  /** Empty for those that succeeded. */
  ids: string[];
}

/** An ended message, with the start of its texts. `at` and `row` are its place among the others. */
export interface Brief {
  at: number;
  row: number;
  id: string;
  /** As JSON text. */
  record: string;
  body: string;
  reply: string;
}

export interface Summaries {
  tallies(period: Period): Tally[];
  /** In the order they ended. Of those that ended at `since` itself, only the ones after `afterRow`. */
  briefs(tabIds: string[], period: Period, afterRow: number, count: number, characters: number): Brief[];
}

/** Where messages and their texts are kept. A write that fails throws, and changes nothing. */
export interface MessageStore {
  readonly summaries: Summaries;

  /** All or none. */
  insert(messages: Omit<Imported, 'reply'>[]): void;
  update(message: Message, reply?: string): void;
  /** All or none. */
  updateAll(messages: Message[]): void;
  replace(message: Message, body: Buffer): void;
  /** Adds all or none, skipping messages that are there already. They are on disk when it returns. */
  import(messages: Iterable<Imported>): void;
  /** Resolves once everything written so far would survive a power cut. */
  flush(): Promise<void>;

  get(id: string): Message | undefined;
  /** Undefined when it is damaged or missing. */
  body(id: string, mostBytes?: number): Buffer | undefined;
  reply(id: string): string | undefined;
  open(): Message[];
  byRequest(tabId: string, requestId: string): Message | undefined;
  byKey(tabId: string, dedupeKey: string): Message | undefined;
  /** The messages whose prompt an agent recorded at that time. */
  byPromptTime(at: number): Message[];
  /** The messages that a task has sent, oldest first. */
  partsOf(id: string): Message[];
  lastTyped(tabId: string): Message | undefined;
  lastSeq(): number;
  scan(scan: Scan): Heading[];
}
