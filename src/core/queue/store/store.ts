import type { MessageState } from '../../../protocol/views.js';
import type { Message } from '../message.js';

/** Enough of a message to choose among very many. */
export type Heading = Pick<Message, 'id' | 'seq' | 'tabId' | 'tab' | 'group' | 'workspace'>;

export interface Scan {
  tabId?: string;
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

/** Where messages and their texts are kept. A write that fails throws, and changes nothing. */
export interface MessageStore {
  insert(message: Message, body: Buffer): void;
  update(message: Message, reply?: string): void;
  /** All or none, leaving alone those that are there already. They are on disk when it returns. */
  import(messages: Iterable<Imported>): void;
  /** Resolves once everything written so far would survive a power cut. */
  flush(): Promise<void>;
  /** Forgets up to `count` that ended before `time`, and says how many it forgot. */
  prune(time: number, count: number): number;

  get(id: string): Message | undefined;
  /** Undefined when it is damaged or missing. */
  body(id: string, mostBytes?: number): Buffer | undefined;
  reply(id: string): string | undefined;
  open(): Message[];
  byRequest(tabId: string, requestId: string): Message | undefined;
  byKey(tabId: string, dedupeKey: string): Message | undefined;
  /** Those whose prompt an agent recorded at that time. */
  byPromptTime(at: number): Message[];
  lastTyped(tabId: string): Message | undefined;
  lastSeq(): number;
  /** Newest first. */
  scan(scan: Scan): Heading[];
}
