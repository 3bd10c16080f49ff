import type { Happening } from '../events.js';
import { type LineParser, type Parts, textOfParts } from '../json-lines.js';
import { refusalOf } from '../refusals.js';

export interface Line {
  id?: string;
  timestamp?: string;
  type?: string;
  content?: Parts;
  /** What was typed, where the model was sent something else. */
  displayContent?: Parts;
  toolCalls?: { status: string }[];
  tokens?: { input: number; output: number; thoughts?: number };
  $set?: { lastUpdated?: string; sessionId?: string };
  $patch?: { removeIds?: string[] };
  /** The message with this id, and all after it, were taken out. */
  $rewindTo?: string;
}

type Events = ReturnType<LineParser<Line>>;

/** What gemini says to the model in the user's name, to make it go on. */
const NUDGE = /^(Please continue\.$|\[?System: )/;

const STOPPED_EARLY =
  /(?<=^\W*)(Response (truncated|stopped)|(The model|Model) (returned|response|stream ended)|Invalid stream received).*/;

/** What was typed. Empty for a tool's result and for the chat's preamble. */
export function typedIn({ type, content = '', displayContent }: Line): string {
  const text = type === 'user' ? textOfParts(displayContent ?? content) : '';
  return text.startsWith('<session_context>') ? '' : text;
}

class Parser {
  /**
   * A message that is new is followed by a `$set` of the time. A compression writes old prompts out again, with new ids
   * and times, and is told from that only by ending in a `$patch`.
   */
  private unconfirmed: Line | undefined;
  private prompt = { id: '', answered: true };
  private lastMessageId: string | undefined;
  private counted = false;
  private hookContinues = false;
  /** The notice that a reply stopped early comes before the reply. */
  private cutOff: Happening[] = [];

  parse(line: Line): Events {
    const { unconfirmed } = this;
    this.unconfirmed = line.type === 'user' ? line : undefined;
    if (line.$set?.lastUpdated) return unconfirmed ? this.user(unconfirmed) : [];
    if (line.$rewindTo) return line.$rewindTo === this.prompt.id ? [{ type: 'prompt-withdrawn' }] : [];
    if (line.$patch) return line.$patch.removeIds?.includes(this.prompt.id) ? this.withdrawal() : [];
    // A message of the model's that is written out again has parts in place of text.
    if (typeof line.content !== 'string' || line.type === 'user') return [];
    return line.type === 'gemini' ? this.model(line, line.content) : this.notice(line, line.content);
  }

  private user(line: Line): Events {
    const at = Date.parse(line.timestamp ?? '');
    const sent = textOfParts(line.content ?? '');
    const continuesTurn = (this.hookContinues && line.displayContent !== undefined) || NUDGE.test(sent);
    [this.hookContinues, this.cutOff] = [false, []];
    if (continuesTurn) return [{ type: 'prompt', by: 'agent', about: 'last-turn', at }];
    const text = typedIn(line);
    if (!text) return [];
    this.prompt = { id: line.id ?? '', answered: false };
    return [{ type: 'prompt', by: 'user', text, at }];
  }

  /** The same message is written again each time that its tool calls get further. */
  private model({ id, toolCalls = [], tokens }: Line, text: string): Events {
    const isNew = id !== this.lastMessageId;
    const events: Events = isNew
      ? [{ type: 'text', text, final: toolCalls.length === 0 }, ...this.cutOff.splice(0)]
      : [];
    if (tokens && (isNew || !this.counted))
      events.push({ type: 'usage', input: tokens.input, output: tokens.output + (tokens.thoughts ?? 0) });
    this.counted = tokens !== undefined;
    this.lastMessageId = id;
    this.prompt.answered = true;
    if (toolCalls.length === 0) return events;
    const isDenied = toolCalls.every(({ status }) => status === 'cancelled');
    return [
      ...events,
      ...((isDenied ? [{ type: 'interrupt' }] : [{ type: 'tool-call' }, { type: 'request' }]) as Events),
    ];
  }

  private notice({ type }: Line, text: string): Happening[] {
    if (text.startsWith('Agent execution blocked')) this.hookContinues = true;
    const [words] = text.match(STOPPED_EARLY) ?? [];
    if (words) {
      this.cutOff = [{ type: 'cut-off', words }];
      return [...this.cutOff];
    }
    if (type === 'error')
      return text.startsWith('[API Error') ? [refusalOf({ words: text.replace(/^\[API Error: |\]$/g, '') })] : [];
    if (/^(Request|User) cancell?ed/i.test(text)) return [...this.withdrawal(), { type: 'interrupt' }];
    return /^(Context|Chat history) compressed/.test(text) ? [{ type: 'compaction' }] : [];
  }

  /** A compression removes prompts too, but keeps their gist. */
  private withdrawal(): Happening[] {
    return this.prompt.answered ? [] : [{ type: 'prompt-withdrawn' }];
  }
}

export function newParser(): LineParser<Line> {
  const parser = new Parser();
  return (line) => parser.parse(line);
}
